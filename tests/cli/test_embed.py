import numpy as np
import pytest
import soundfile
from tiny_encoders import saved, tiny_encoder

from samevoice.audio import read_speech
from samevoice.encoders.pretrained import open_encoder
from samevoice.models.embedding import embed


@pytest.fixture
def encoder(tmp_path):
    return saved(tiny_encoder(), tmp_path)


@pytest.fixture
def clips(examples):
    return [examples / "allison" / name for name in ("en-test1.opus", "es-test1.opus")]


def test_writes_raw_embeddings_in_order_past_a_bad_file(samevoice, encoder, clips, tmp_path):
    output = tmp_path / "new" / "x.npz"
    printed = samevoice("embed", clips[0], "missing.wav", clips[1], "--model", encoder, "--output", output)
    assert printed.status == 1 and "missing.wav: no such file" in printed.err and not printed.out
    with np.load(output) as stored:
        assert stored["paths"].tolist() == [str(clip) for clip in clips]
        expected = [open_encoder(encoder).encode(read_speech(clip).samples).embedding for clip in clips]
        np.testing.assert_allclose(stored["embeddings"], expected, atol=1e-5)
    assert output.stat().st_mode & 0o077 == 0


def test_a_run_with_nothing_usable_keeps_the_earlier_output(samevoice, encoder, tmp_path):
    (tmp_path / "x.npz").write_text("earlier")
    assert samevoice("embed", "missing.wav", "--model", encoder, "--output", tmp_path / "x.npz").status == 1
    assert (tmp_path / "x.npz").read_text() == "earlier"


def test_a_recording_is_not_taken_for_the_output(samevoice, encoder, clips, tmp_path):
    (tmp_path / "a.wav").write_text("precious")
    assert samevoice("embed", "--model", encoder, "--output", tmp_path / "a.wav", *clips).status == 2
    assert (tmp_path / "a.wav").read_text() == "precious"


def test_a_manifest_and_a_channel(samevoice, encoder, clips, tmp_path):
    sides = [read_speech(clip).samples[:32_000] for clip in clips]
    soundfile.write(tmp_path / "call.wav", np.column_stack(sides), 16_000)
    soundfile.write(tmp_path / "right.wav", sides[1], 16_000)
    (tmp_path / "list.csv").write_text("path\ncall.wav\n")
    common = "--model", encoder, "--output", tmp_path / "x.npz"
    assert samevoice("embed", "--manifest", tmp_path / "list.csv", "--channel", 2, *common).status == 0
    with np.load(tmp_path / "x.npz") as stored:
        assert stored["ids"].tolist() == ["call.wav"]
        np.testing.assert_allclose(stored["embeddings"], embed([tmp_path / "right.wav"], encoder).vectors)
    assert samevoice("embed", *common).status == 2
    assert samevoice("embed", clips[0], "--manifest", tmp_path / "list.csv", *common).status == 2


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_campplus_at_each_precision(samevoice, with_campplus, clips, tmp_path, precision):
    assert samevoice("embed", clips[0], "--precision", precision, "--output", tmp_path / "x.npz").status == 0
    expected = open_encoder("campplus", precision=precision).encode(read_speech(clips[0]).samples)
    with np.load(tmp_path / "x.npz") as stored:
        np.testing.assert_array_equal(stored["embeddings"], [expected.embedding])
        assert stored["summaries"].shape == (1, 1536) and stored["model"] == "campplus"
