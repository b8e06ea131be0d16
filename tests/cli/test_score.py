import json
import shutil
from itertools import product

import numpy as np
import pytest
import soundfile
from scipy.spatial.distance import cosine

from samevoice.audio import RATE, Audio
from samevoice.audio.channels import degrade
from samevoice.corpus.manifests import read_manifest
from samevoice.corpus.recording import Recording
from samevoice.evaluation import metrics
from samevoice.models.loading import load_model


@pytest.fixture(scope="module")
def clips(examples):
    """Two clips of each of three speakers, by their paths under examples/."""
    listed = [one for one in read_manifest(examples) if one.path.stem.endswith(("test1", "test2"))]
    return {
        one.path.relative_to(examples).as_posix(): one for one in listed if one.language in ("es", "fr", "it")
    }


def voxceleb(folder, pairs):
    path = folder / "trials.txt"
    path.write_text("".join(f"{int(a.split('/')[0] == b.split('/')[0])} {a} {b}\n" for a, b in pairs))
    return path


def scores_in(text):
    return [float(line.split()[-1]) for line in text.splitlines()]


def one_by_one(model, groups, tests):
    """Each trial as a gallery of one would score it."""
    scores = []
    for group, test in zip(groups, tests, strict=True):
        batch = model.batch([model.voiceprint([(one, None) for one in group])])
        scores.append(model.score([test], batch, normalise=False).item())
    return pytest.approx(scores, abs=5e-3)


@pytest.mark.parametrize("dense", [True, False])
def test_audio_is_scored_pair_by_pair(samevoice, examples, clips, tmp_path, dense):
    names = list(clips)
    pairs = list(
        product(names[::2], names[1::2]) if dense else zip(names, names[1:] + names[:1], strict=True)
    )
    printed = samevoice("score", voxceleb(tmp_path, pairs), "--root", examples, "--model", "builtin")
    model = load_model("builtin")
    seen = {name: model.represent(one.path, enrolling=True) for name, one in clips.items()}
    assert [tuple(line.split()[:2]) for line in printed.out.splitlines()] == pairs
    assert scores_in(printed.out) == one_by_one(
        model, [[seen[a]] for a, _ in pairs], [seen[b] for _, b in pairs]
    )
    assert f"{len(pairs)} trials, 3 targets, EER" in printed.err


def test_an_archive_from_embed_goes_through_the_whole_model(samevoice, with_campplus, clips, tmp_path):
    call = tmp_path / "call.wav"
    soundfile.write(call, degrade(next(iter(clips.values())).speech(), "telephone").pcm, RATE)
    clips = clips | {"call.wav": Recording(call)}
    archive, pairs = tmp_path / "x.npz", list(product(clips, repeat=2))
    assert samevoice("embed", *(one.path for one in clips.values()), "--output", archive).status == 0
    printed = samevoice("score", voxceleb(tmp_path, pairs), "--embeddings", archive)
    model = load_model("campplus")
    seen = {name: model.represent(one.path) for name, one in clips.items()}
    assert scores_in(printed.out) == one_by_one(
        model, [[seen[a]] for a, _ in pairs], [seen[b] for _, b in pairs]
    )
    other = samevoice("score", tmp_path / "trials.txt", "--embeddings", archive, "--model", "builtin")
    assert "made by another model" in other.err


def test_nist_lists_with_enrolments_and_sides(samevoice, clips, tmp_path):
    first, second, other = list(clips.values())[:3]
    (tmp_path / "audio").mkdir()
    for name, one in [("e1", first), ("e2", second)]:
        shutil.copy(one.path, tmp_path / f"audio/{name}.opus")
    call = tmp_path / "audio/call.wav"
    soundfile.write(call, np.column_stack([one.speech().pcm[: 2 * RATE] for one in (first, other)]), RATE)
    (tmp_path / "enrol.tsv").write_text("modelid\tsegmentid\n1001\te1\n1001\te2\n")
    (tmp_path / "trials.tsv").write_text("modelid\tsegmentid\tside\n1001\tcall\ta\n1001\tcall\tb\n")
    lists = [
        tmp_path / "trials.tsv",
        "--enrolments",
        tmp_path / "enrol.tsv",
        "--manifest",
        tmp_path / "audio",
    ]
    header, rows = samevoice("score", *lists, "--model", "builtin").out.split("\n", 1)
    model = load_model("builtin")
    enrolled = [model.represent(one.path, enrolling=True) for one in (first, second)]
    assert header == "modelid\tsegmentid\tside\tLLR"
    assert scores_in(rows) == one_by_one(
        model, [enrolled] * 2, [model.represent(Audio(call, channel=n)) for n in (1, 2)]
    )


def test_an_enrolment_takes_its_own_side_of_a_call(samevoice, clips, tmp_path):
    first, _, other = list(clips.values())[:3]
    call = tmp_path / "call.wav"
    soundfile.write(call, np.column_stack([one.speech().pcm[: 2 * RATE] for one in (first, other)]), RATE)
    (tmp_path / "enrol.tsv").write_text("modelid\tsegment\tside\n1\tcall.wav\ta\n2\tcall.wav\tb\n")
    (tmp_path / "trials.txt").write_text(f"1 {first.path}\n2 {first.path}\n")
    lists = [tmp_path / "trials.txt", "--enrolments", tmp_path / "enrol.tsv"]
    scores = scores_in(samevoice("score", *lists, "--model", "builtin").out)
    model = load_model("builtin")
    sides = [[model.represent(Audio(call, channel=n), enrolling=True)] for n in (1, 2)]
    assert scores == one_by_one(model, sides, [model.represent(first.path)] * 2)
    assert scores[0] > scores[1]


@pytest.fixture
def foreign(tmp_path):
    """Synthetic embeddings from some other toolkit, and every pair of them as a trial."""
    rng = np.random.default_rng(0)
    names = [f"s{speaker}/{clip}.wav" for speaker in range(10) for clip in range(5)]
    vectors = rng.normal(size=(10, 8)).repeat(5, axis=0) + rng.normal(size=(50, 8))
    np.savez(tmp_path / "x.npz", paths=[f"/corpus/{name}" for name in names], embeddings=vectors)
    return [voxceleb(tmp_path, product(names, repeat=2)), "--embeddings", tmp_path / "x.npz"], vectors


def test_other_embeddings_give_cosines_and_no_cllr(samevoice, foreign, tmp_path):
    arguments, vectors = foreign
    printed = samevoice("score", *arguments, "--json", "--output", tmp_path / "scores.txt")
    expected = np.array([1 - cosine(a, b) for a, b in product(vectors, repeat=2)])
    target = np.kron(np.eye(10), np.ones((5, 5))).ravel() == 1
    assert scores_in((tmp_path / "scores.txt").read_text()) == pytest.approx(expected, abs=2e-5)
    assert json.loads(printed.out) == {
        "trials": 2500,
        "targets": 250,
        "impostors": 2250,
        "eer": pytest.approx(100 * metrics.eer(expected[target], expected[~target])),
        "min_dcf": pytest.approx(metrics.min_dcf(expected[target], expected[~target])),
        "actual_dcf": None,
        "cllr": None,
    }
    assert "not likelihood ratios" in printed.err
    assert "was not written by samevoice embed" in samevoice("score", *arguments, "--model", "builtin").err


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"paths": ["a"]}, "needs the arrays"),
        ({"paths": ["a", "b"], "embeddings": np.ones((1, 3))}, "one row"),
        ({"paths": ["a"], "embeddings": np.full((1, 3), np.nan)}, "the embedding of a is zero or not finite"),
        ({"paths": np.array(["a"], object), "embeddings": np.ones((1, 3))}, "plain arrays"),
        ({"paths": ["a"], "embeddings": np.ones((1, 3))}, "has nothing for 's0/0.wav', nor for 49 more"),
    ],
)
def test_a_bad_archive_is_refused_and_earlier_scores_are_kept(samevoice, foreign, tmp_path, arrays, message):
    np.savez(tmp_path / "x.npz", **arrays)
    (tmp_path / "scores.txt").write_text("a b 0.50000\n")
    printed = samevoice("score", *foreign[0], "--output", tmp_path / "scores.txt")
    assert printed.status == 1
    assert message in printed.err
    assert (tmp_path / "scores.txt").read_text() == "a b 0.50000\n"


def test_missing_audio_is_reported_before_any_work(samevoice, foreign):
    printed = samevoice("score", foreign[0][0], "--model", "builtin")
    assert "no such file (50 are missing)" in printed.err
