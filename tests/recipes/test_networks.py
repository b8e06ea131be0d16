"""The recipes that train networks, for a few steps on the example voices."""

# ruff: noqa: E402
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from awkward import RATE, hold_music

torch = pytest.importorskip("torch")

from recipes.encoder import lessons
from recipes.encoder import network as encoder_network
from recipes.encoder import train as encoder_train
from recipes.material import acoustics, pools, speakers
from recipes.material.silero import Silero
from recipes.speech_detector import network as detector_network
from recipes.speech_detector import train as detector_train
from samevoice.encoders.builtin import energies_of
from samevoice.runtime import GraphFile, run_graph

FONT = Path("/usr/share/sounds/sf2/TimGM6mb.sf2")


@pytest.fixture(scope="module")
def material(examples, tmp_path_factory):
    if not (shutil.which("fluidsynth") and FONT.exists()):
        pytest.skip("fluidsynth and timgm6mb-soundfont are not installed")
    folder = tmp_path_factory.mktemp("material")
    for package in ("talk", "tunes", "timgm6mb-soundfont"):
        (folder / package).mkdir()
    shutil.copy(FONT, folder / "timgm6mb-soundfont")
    soundfile.write(folder / "tunes/tune.wav", hold_music(3), RATE)
    # Pauses are cut from around sentences, and the example clips have none.
    for number, path in enumerate(sorted(examples.glob("*/*-enrol1.opus"))):
        samples = next(pools.decoded([path], 3))
        noise = np.random.default_rng(number).normal(0, 1e-3, len(samples) + 2 * RATE)
        soundfile.write(folder / f"talk/{number}.wav", np.pad(samples, RATE) + noise, RATE)
    (folder / "list.csv").write_text("path,speaker\n" + "".join(f"talk/{n}.wav,s{n}\n" for n in range(4)))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("WORDS", "ACTED", "MUSIC", "EFFECTS", "WORDLESS"):
            patch.setattr(pools, name, {"talk" if name in ("WORDS", "ACTED") else "tunes": "*"})
        patch.setattr(pools, "MIDI", ())
        patch.setattr(pools, "_SOLOS", 2)
        patch.setattr(pools, "third_of", lambda _: speakers.FITTING)
        patch.setattr(acoustics, "_ROOMS", 3)
        patch.setattr(acoustics, "_RESPONSES", 3)
        torch.set_num_threads(1)
        yield pools.pools(folder / "pools", folder / "list.csv", folder / "tunes", folder, Silero())


def restored(network, path):
    state = torch.load(path)
    network.load_state_dict(state["network"])
    return network.eval(), state["step"]


def test_the_teacher_labels_the_speech_and_not_the_pauses(material):
    _, speech = material["sentences"].draw(np.random.default_rng(0))
    assert speech[130:380].mean() > 0.8
    assert not speech[:90].any() and not speech[-90:].any()


def test_the_detector_resumes_and_its_graph_is_its_network(material, tmp_path, monkeypatch):
    monkeypatch.setattr(detector_train, "_BATCH_STEPS", 512)
    monkeypatch.setattr(detector_train, "_FRESH", 12)
    detector_train.train(material, tmp_path, steps=2, kept=40)
    first, _ = restored(detector_network.Detector(), tmp_path / "speech-detector.pt")
    detector_train.train(material, tmp_path, steps=3, kept=40)
    network, step = restored(detector_network.Detector(), tmp_path / "speech-detector.pt")
    assert (step, network.entry[1].num_batches_tracked) == (3, 3)
    assert not torch.equal(first.exit.weight, network.exit.weight)
    planes = np.random.default_rng(0).normal(size=(1, 2, 400, 80)).astype(np.float32)
    [odds] = run_graph(GraphFile(tmp_path / "speech-detector.onnx"), "cpu", {"planes": planes})
    np.testing.assert_allclose(odds, network(torch.from_numpy(planes))[0].detach(), atol=1e-4)


def test_the_encoder_learns_from_campplus_and_its_graph_is_its_network(
    material, examples, tmp_path, monkeypatch, with_campplus
):
    monkeypatch.setattr(torch, "compile", lambda network, **_: network)
    monkeypatch.setattr(encoder_train, "_STAGES", ((2**14, 12, 0.9), (2**15, 6, 1)))
    monkeypatch.setattr(encoder_train, "_AHEAD", 2)
    voices = [[path] for path in sorted(examples.glob("*/*-test1.opus"))]
    taught = lessons.lessons(tmp_path / "lessons", voices, casts=2)
    encoder_train.train(taught, material, tmp_path, steps=20)
    network, step = restored(encoder_network.SmallEncoder(), tmp_path / "builtin-encoder.pt")
    assert step == 20

    windows = np.array([np.arange(50) < 50, np.arange(50) >= 30], np.float32)
    energies = np.array([energies_of(one.pcm.astype(np.float32))[:200] for one in taught if one.real])
    graph = GraphFile(tmp_path / "builtin-encoder.onnx")
    found = np.array([run_graph(graph, "cpu", {"energies": one, "windows": windows})[0] for one in energies])
    wanted = network(torch.from_numpy(energies), torch.from_numpy(windows))[0].detach().numpy()
    # What all clips share, or a clip's two windows, is taken away: it would hide an error in the rest.
    for axis in (0, 1):
        ours, theirs = ((one - one.mean(axis=axis, keepdims=True)).ravel() for one in (found, wanted))
        assert np.linalg.norm(ours - theirs) < 0.2 * np.linalg.norm(theirs)
