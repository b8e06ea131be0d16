import io
import json
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from samevoice import parallel
from samevoice.audio import read_speech
from samevoice.audio.channels import CONDITIONS, degrade
from samevoice.encoders.campplus import checkpoint
from samevoice.encoders.campplus.store import StoredGraph
from samevoice.encoders.pretrained import PRETRAINED, open_encoder
from samevoice.errors import ModelError


def cosine(one, other):
    return np.dot(one, other) / np.linalg.norm(one) / np.linalg.norm(other)


DOWNLOAD = PRETRAINED["campplus"].download


@pytest.fixture
def exact(with_campplus):
    return open_encoder("campplus", precision="float32")


@pytest.fixture
def default(with_campplus):
    return open_encoder("campplus")


def test_matches_the_makers_at_every_length(exact, default, shared):
    samples, _ = soundfile.read(shared / "reference" / "speech.flac", dtype="float32")
    references = [
        json.loads(line) for line in (shared / "reference" / "campplus.jsonl").read_text().splitlines()
    ]
    assert len(references) == 9
    for reference in references:
        part = samples[: reference["samples"]]
        np.testing.assert_allclose(exact.encode(part).embedding, reference["embedding"], atol=0.002)
        assert cosine(default.encode(part).embedding, reference["embedding"]) > 0.997


def test_int8_stays_close_on_every_channel(exact, default, examples):
    cosines = []
    for number, path in enumerate(sorted(examples.glob("*/*-test1.opus"))):
        for condition in ["clean", *CONDITIONS][number % 2 :: 2]:
            samples = degrade(read_speech(path), condition).cut(0, 2.5).samples
            ours, theirs = default.encode(samples), exact.encode(samples)
            cosines.append(cosine(ours.embedding, theirs.embedding))
            assert cosine(ours.summary, theirs.summary) > 0.995
    assert min(cosines) > 0.99
    assert 0.997 < np.median(cosines) < 0.99999  # so int8 really ran


def test_a_short_window_runs_in_float32(exact, default, voice):
    np.testing.assert_array_equal(
        default.encode(voice[:24_000]).embedding, exact.encode(voice[:24_000]).embedding
    )


def test_sound_outside_the_measured_ranges_runs_in_float32(exact, default):
    time = np.arange(48_000) / 16_000
    beeps = (np.sin(2 * np.pi * 3000 * time**2) * (time % 0.08 < 0.02)).astype(np.float32)
    np.testing.assert_array_equal(default.encode(beeps).embedding, exact.encode(beeps).embedding)


def test_results_do_not_depend_on_company_or_threads(default, voice):
    clips = [voice, voice[:40_000], voice[::-1].copy(), voice[:9_000]]
    together = parallel.run(pickle.loads(pickle.dumps(default)).encode, clips)
    for clip, found in zip(clips, together, strict=True):
        np.testing.assert_allclose(found.embedding, default.encode(clip).embedding, atol=1e-5)


def test_a_batch_for_a_gpu_gives_what_its_windows_give_alone(exact, voice):
    windows = voice.reshape(3, -1)
    for window, embedding, summary, _ in zip(windows, *exact.encode_batch(windows), strict=True):
        np.testing.assert_allclose(embedding, exact.encode(window).embedding, atol=1e-4)
        np.testing.assert_allclose(summary, exact.encode(window).summary, atol=1e-4)


def test_identity_is_that_of_the_weights(exact, default):
    assert exact.identity == default.identity == DOWNLOAD.sha256
    assert len(pickle.dumps(default)) < 1000


def test_a_blip_is_an_error_and_not_a_nan(default, voice):
    with pytest.raises(ModelError, match="at least"):
        default.encode(voice[:500])


def test_not_installed_says_what_to_do():
    with pytest.raises(ModelError, match="models pull campplus"):
        open_encoder("campplus")


def test_another_file_in_its_place_is_never_parsed(tmp_path, monkeypatch, voice):
    monkeypatch.setenv("SAMEVOICE_MODELS", str(tmp_path))
    (tmp_path / DOWNLOAD.path.name).write_bytes(b"something else")
    with pytest.raises(ModelError, match="not the CAM"):
        open_encoder("campplus").encode(voice)


def test_a_checkpoint_can_run_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(Touch()))
    with pytest.raises(ModelError, match="not part of a tensor"):
        checkpoint.read_state_dict(content.getvalue())
    assert not (tmp_path / "touched").exists()


@pytest.fixture
def counted(tmp_path, monkeypatch):
    """A stored graph, and the list of its builds."""
    builds = []
    monkeypatch.setenv("SAMEVOICE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(StoredGraph, "_build", lambda graph: builds.append(graph) or graph.precision.encode())
    (tmp_path / "models").mkdir()
    return StoredGraph(DOWNLOAD, tmp_path / "models" / DOWNLOAD.path.name, "int8"), builds


def test_a_graph_is_built_once_and_again_if_damaged(counted, tmp_path):
    graph, builds = counted
    assert (graph.read(), graph.read(), len(builds)) == (b"int8", b"int8", 1)
    (stored,) = tmp_path.rglob("*.graph")
    stored.write_bytes(stored.read_bytes()[:-1])
    assert (graph.read(), len(builds)) == (b"int8", 2)
    assert replace(graph, precision="float32").read() == b"float32"


@pytest.mark.parametrize(("blocked", "expected"), [(["models/graphs"], 1), (["models/graphs", "cache"], 2)])
def test_folders_that_cannot_be_written_do_no_harm(counted, tmp_path, blocked, expected):
    graph, builds = counted
    for name in blocked:
        (tmp_path / name).touch()  # unlike permissions, a file in the way also stops root
    assert (graph.read(), graph.read(), len(builds)) == (b"int8", b"int8", expected)
