import pickle

import kaldi_native_fbank as kaldi
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from tiny_encoders import FRAMES, saved, tiny_encoder

from samevoice.encoders.base import equal_windows
from samevoice.encoders.pretrained import open_encoder
from samevoice.errors import ModelError

THREE_D = {"framework": "3d-speaker", "normalize_samples": "1", "feature_normalize_type": "global-mean"}
NEMO = {
    "framework": "nemo",
    "feature_normalize_type": "per_feature",
    "window_type": "hann",
    "window_size_ms": "25",
    "window_stride_ms": "10",
}


def kaldi_features(samples, bins, window, librosa=False):
    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, window, bins
    if librosa:
        options.mel_opts.is_librosa, options.mel_opts.low_freq = True, 0
        options.frame_opts.remove_dc_offset = False
    computer = kaldi.OnlineFbank(options)
    computer.accept_waveform(16_000, samples.tolist())
    return np.array([computer.get_frame(index) for index in range(computer.num_frames_ready)])


@pytest.mark.parametrize(
    ("form", "window", "scale", "centred"),
    [
        ({}, "hamming", 32_768, True),
        (
            {"bins": 64, "metadata": {"framework": "wespeaker", "normalize_samples": "0"}},
            "hamming",
            32_768,
            True,
        ),
        ({"names": ("feature", "embedding")}, "povey", 1, True),
        ({"names": ("x", "embedding"), "metadata": THREE_D}, "povey", 1, True),
        ({"metadata": {"framework": "3d-speaker", "normalize_samples": "0"}}, "povey", 32_768, False),
    ],
)
def test_each_family_gets_its_own_filterbank(tmp_path, voice, form, window, scale, centred):
    embedding, summary, _ = open_encoder(saved(tiny_encoder(**form), tmp_path)).encode(voice)
    expected = kaldi_features(voice * scale, form.get("bins", 80), window)
    expected -= centred * expected.mean(axis=0)
    np.testing.assert_allclose(embedding, expected[:FRAMES].ravel(), atol=0.01)
    assert summary.shape == (0,)


def test_nemo_gets_standardised_slaney_filters(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)  # far above either log floor
    embedding, *_ = open_encoder(saved(tiny_encoder(metadata=NEMO), tmp_path)).encode(noise)
    expected = kaldi_features(noise, 80, "hanning", librosa=True)
    expected = (expected - expected.mean(axis=0)) / expected.std(axis=0, ddof=1)
    np.testing.assert_allclose(embedding, expected[:FRAMES].ravel(), atol=0.02)


def test_a_long_recording_is_the_mean_of_equal_windows(tmp_path, voice):
    encoder = open_encoder(saved(tiny_encoder(), tmp_path))
    long = np.resize(voice, 50 * 16_000 + 1)
    thirds = [encoder.encode(part).embedding for part in np.split(long, 3)]
    np.testing.assert_allclose(encoder.encode(long).embedding, np.mean(thirds, axis=0), atol=1e-5)


@pytest.mark.parametrize("length", [1, 99, 100, 101, 250, 1001])
def test_windows_fit_and_lose_less_than_a_sample_each(length):
    windows = equal_windows(np.arange(length), 100)
    assert windows.shape[1] <= 100 <= 2 * windows.shape[1] or len(windows) == 1
    assert length - windows.size < len(windows)


def test_identity_follows_the_content(tmp_path, voice):
    one, copy = (open_encoder(saved(tiny_encoder(), tmp_path, name)) for name in ("a.onnx", "b.onnx"))
    assert one.identity == copy.identity
    travelled = pickle.loads(pickle.dumps(one))
    assert open_encoder(saved(tiny_encoder(bins=40), tmp_path, "a.onnx")).identity != one.identity
    with pytest.raises(ModelError, match="has changed"):
        travelled.encode(voice)


@pytest.mark.parametrize("hidden_in", ["initializer", "attribute", "subgraph"])
def test_a_file_cannot_read_another(tmp_path, monkeypatch, hidden_in):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other").write_bytes(bytes(40))
    tensor = numpy_helper.from_array(np.arange(FRAMES), "outside")
    onnx.external_data_helper.set_external_data(tensor, "other")
    tensor.ClearField("raw_data")
    model = tiny_encoder()
    if hidden_in == "initializer":
        model.graph.initializer.append(tensor)
    elif hidden_in == "attribute":
        model.graph.node.append(helper.make_node("Constant", [], ["unused"], value=tensor))
    else:
        branch = helper.make_graph([], "branch", [], [], [tensor])
        model.graph.node.append(helper.make_node("If", ["first"], [], then_branch=branch, else_branch=branch))
    with pytest.raises(ModelError, match="refers to data in other files"):
        open_encoder(saved(model, tmp_path))


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"names": ("image", "label")}, "neither a WeSpeaker"),
        ({"metadata": THREE_D | {"sample_rate": "8000"}}, "8000 Hz"),
        ({"metadata": THREE_D | {"feature_normalize_type": "other"}}, "does not compute"),
        ({"metadata": NEMO | {"window_stride_ms": "20"}}, "does not compute"),
        ({"bins": 10_000}, "10000 filterbank bins"),
    ],
)
def test_unknown_needs_are_refused(tmp_path, form, cause):
    with pytest.raises(ModelError, match=f"encoder.onnx: .*{cause}"):
        open_encoder(saved(tiny_encoder(**form), tmp_path))


@pytest.mark.parametrize("content", [b"", b"not a model", bytes(range(256))])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "other.onnx").write_bytes(content)
    with pytest.raises(ModelError, match=r"other\.onnx"):
        open_encoder(tmp_path / "other.onnx")


def test_a_graph_that_cannot_run_names_its_file(tmp_path, voice):
    model = tiny_encoder()
    model.graph.node[0].op_type = "Unheard"
    with pytest.raises(ModelError, match=r"encoder\.onnx: cannot be run"):
        open_encoder(saved(model, tmp_path)).encode(voice)


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="CUDA is here")
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_cuda_never_falls_back_to_the_processor(tmp_path, voice, monkeypatch, capsys):
    path = saved(tiny_encoder(), tmp_path)
    with pytest.raises(ModelError, match="onnxruntime-gpu"):
        open_encoder(path, device="cuda")
    with monkeypatch.context() as patch:  # as when the package is there, and its libraries are not
        patch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
        encoder = open_encoder(path, device="cuda")
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load libcudnn"))
    with pytest.raises(ModelError, match="cannot use CUDA"):
        encoder.encode(voice)
    assert capsys.readouterr() == ("", "Failed to load libcudnn\n")


def test_a_graph_that_exhausts_memory_says_so(tmp_path, voice):
    model = tiny_encoder()
    model.graph.initializer.append(numpy_helper.from_array(np.array([2**45, 1, 1]), "petabytes"))
    model.graph.node.insert(0, helper.make_node("Expand", ["feats", "petabytes"], ["tiled"]))
    model.graph.node[1].input[0] = "tiled"
    with pytest.raises(MemoryError):
        open_encoder(saved(model, tmp_path)).encode(voice[:1600])
