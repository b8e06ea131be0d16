"""`score` with AS-norm and PLDA."""

import json
import tracemalloc
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.spatial.distance import cdist

import samevoice as api
from samevoice.evaluation import trial_norm
from samevoice.learning.plda import EmbeddingPlda
from samevoice.learning.whitening import unit_length

STORED = Path(__file__).parent.parent / "models/stored/format-1"
SCORE = "score", "trials.txt", "--embeddings", "x.npz"


def as_norm(scores, enrolments_to_cohort, tests_to_cohort, top):
    """The formula, for (enrolments, tests) scores."""
    enrolled, tested = (np.sort(one)[:, -top:] for one in (enrolments_to_cohort, tests_to_cohort))
    return [
        (
            (scores[e, t] - enrolled[e].mean()) / enrolled[e].std()
            + (scores[e, t] - tested[t].mean()) / tested[t].std()
        )
        / 2
        for e, t in np.ndindex(scores.shape)
    ]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def planted():
    """Synthetic embeddings with a strong channel: 30 in trials, and 400 of other speakers."""
    rng = np.random.default_rng(0)
    speakers, channel = np.arange(86).repeat(5), rng.normal(size=(2, 24))
    vectors = rng.normal(size=(86, 24))[speakers] + rng.normal(size=(430, 2)) @ channel
    vectors += rng.normal(0, 0.3, vectors.shape)
    names = np.array([f"n{number}" for number in range(430)])
    np.savez("x.npz", paths=names[:30], embeddings=vectors[:30])
    np.savez("others.npz", paths=names[30:], embeddings=vectors[30:], speakers=speakers[30:])
    pairs = product(range(0, 30, 2), range(1, 30, 2))
    Path("trials.txt").write_text("".join(f"{int(a // 5 == b // 5)} n{a} n{b}\n" for a, b in pairs))
    return vectors[:30:2], vectors[1:30:2], vectors[30:], speakers[30:].tolist()


@pytest.mark.parametrize("top", [None, 7, 100, 5000])
def test_as_norm_of_cosines_follows_the_formula_in_blocks_of_any_size(planted, monkeypatch, top):
    for name, size in [("_SIDES_AT_ONCE", 4), ("_COHORT_AT_ONCE", 64), ("_TRIALS_AT_ONCE", 50)]:
        monkeypatch.setattr(trial_norm, name, size)
    enrolled, tests, others, _ = planted
    cosines = (1 - cdist(a, b, "cosine") for a, b in [(enrolled, tests), (enrolled, others), (tests, others)])
    found = api.score("trials.txt", embeddings="x.npz", cohort="others.npz", top=top)
    assert found.scores == pytest.approx(as_norm(*cosines, top or 300), abs=2e-3)


def test_plda_learns_the_channel_and_can_be_normalised(planted, samevoice):
    enrolled, tests, others, speakers = planted
    plda = EmbeddingPlda.fit(unit_length(others), speakers)
    ratios = [
        plda.enrolled(unit_length(a)) @ plda.tested(unit_length(b)).T
        for a, b in [(enrolled, tests), (enrolled, others), (tests, others)]
    ]
    cosine, trained = (samevoice(*SCORE, *more, "--json") for more in ([], ["--plda", "others.npz"]))
    assert json.loads(trained.out)["eer"] < 3 < 10 < json.loads(cosine.out)["eer"]
    assert json.loads(trained.out)["cllr"] is None
    assert "not calibrated" in trained.err
    both = samevoice(*SCORE, "--plda", "others.npz", "--cohort", "others.npz", "--top", 20)
    scores = [float(line.split()[2]) for line in both.out.splitlines()]
    assert scores == pytest.approx(as_norm(*ratios, 20), abs=2e-3)


def test_the_scores_against_a_cohort_are_never_all_held(monkeypatch):
    monkeypatch.setattr(trial_norm, "_SIDES_AT_ONCE", 128)
    monkeypatch.setattr("samevoice.parallel.cores", lambda: 1)
    rng = np.random.default_rng(0)
    for name, count in [("x.npz", 3000), ("others.npz", 8000)]:
        np.savez(name, paths=np.arange(count).astype(str), embeddings=rng.normal(size=(count, 8)))
    Path("trials.txt").write_text("".join(f"{number} {2999 - number}\n" for number in range(3000)))
    tracemalloc.start()
    try:
        api.score("trials.txt", embeddings="x.npz", cohort="others.npz")
        assert tracemalloc.get_traced_memory()[1] < 3000 * 8000 * 4 / 3
    finally:
        tracemalloc.stop()


@pytest.fixture
def spoken(examples):
    """Trials among two real speakers, and a list of two others."""
    clips = [examples / f"{name}-test{n}.opus" for name in ("june/fr", "carlo/it") for n in (1, 2)]
    others = [examples / f"{name}-test{n}.opus" for name in ("allison/en", "ivrvoice/ru") for n in (1, 2)]
    Path("trials.txt").write_text("".join(f"{a} {b}\n" for a, b in product(clips[::2], clips[1::2])))
    Path("others.csv").write_text("path,speaker\n" + "".join(f"{one},{one.parent.name}\n" for one in others))
    return clips, others


@pytest.mark.parametrize("name", ["builtin", STORED / "gmm-ubm"], ids=["builtin", "gmm-ubm"])
def test_a_models_own_scores_are_normalised_from_audio(spoken, name, caplog):
    model, (clips, others) = api.load_model(name), spoken
    enrolled, tests, cohort = (
        [model.represent(one, enrolling=True).arrays for one in some]
        for some in (clips[::2], clips[1::2], others)
    )

    def raw(enrolments, tests):
        voiceprints = [model.system.voiceprint([api.Enrolled(one, None)]) for one in enrolments]
        return model.system.score(tests, model.system.stack(voiceprints)).T

    soundfile.write("silence.wav", np.zeros(16_000), 16_000)
    Path("others.csv").write_text(Path("others.csv").read_text() + "silence.wav,nobody\n")
    found = api.score("trials.txt", model, cohort="others.csv", top=3)
    expected = as_norm(raw(enrolled, tests), raw(enrolled, cohort), raw(cohort, tests).T, 3)
    assert found.scores == pytest.approx(expected, rel=1e-3, abs=1e-3)
    assert not found.calibrated
    assert ["silence.wav" in record.message for record in caplog.records] == [True]


def test_archives_from_embed_give_what_the_audio_gives(spoken, samevoice, caplog):
    api.embed(spoken[0], "builtin").save("x.npz")
    samevoice("embed", "--manifest", "others.csv", "--model", "builtin", "--output", "others.npz")
    for option in ("plda", "cohort"):
        from_audio = api.score("trials.txt", "builtin", **{option: "others.csv"}).scores
        assert min(from_audio[[0, 3]]) > max(from_audio[[1, 2]])
        for others in ("others.npz", "others.csv"):
            found = api.score("trials.txt", embeddings="x.npz", **{option: others})
            assert found.scores == pytest.approx(from_audio, rel=1e-3, abs=1e-3)
    assert not caplog.text
    samevoice(*SCORE, "--cohort", "x.npz")
    assert "holds 4 of the trials' own recordings" in caplog.text
    np.savez("others.npz", **dict(np.load("others.npz")) | {"identity": "other", "fingerprint": "other"})
    assert "others.npz: was made by another model" in samevoice(*SCORE, "--cohort", "others.npz").err
    with pytest.raises(api.ModelError, match="no vector of fixed length"):
        api.score("trials.txt", STORED / "gmm-ubm", plda="others.csv")


@pytest.mark.parametrize(
    ("option", "vectors", "speakers", "message"),
    [
        ("--plda", np.eye(24), None, "bad.npz: has no 'speakers'"),
        ("--plda", np.eye(24), range(24), "bad.npz: PLDA needs 2 speakers or more"),
        ("--plda", np.eye(24), [0] * 24, "bad.npz: PLDA needs 2 speakers or more"),
        ("--plda", np.eye(24)[[0, 0, 1, 1]], [0, 0, 1, 1], "some with different recordings"),
        ("--plda", np.eye(24), [0, 0, 1], "bad.npz: must hold one row"),
        ("--cohort", np.eye(5), None, "bad.npz: has vectors of 5 numbers, unlike those of x.npz"),
        ("--cohort", np.ones((1, 24)), None, "bad.npz: a cohort needs at least 2"),
        ("--cohort", np.ones((9, 24)), None, "all score the same"),
    ],
)
def test_an_unusable_background_is_refused(planted, samevoice, option, vectors, speakers, message):
    labels = {} if speakers is None else {"speakers": list(speakers)}
    np.savez("bad.npz", paths=np.arange(len(vectors)).astype(str), embeddings=vectors, **labels)
    printed = samevoice(*SCORE, option, "bad.npz")
    assert (printed.status, printed.out) == (1, "")
    assert message in printed.err


def test_options_that_make_no_sense_are_refused(planted, samevoice, examples):
    assert "--top needs --cohort" in samevoice(*SCORE, "--top", 5).err
    assert "at least 2" in samevoice(*SCORE, "--cohort", "others.npz", "--top", 1).err
    assert "no model is known for the embeddings" in samevoice(*SCORE, "--cohort", examples).err
