"""The material from which the encoder learns."""

# ruff: noqa: E402
import numpy as np
import pytest
from scipy import signal

torch = pytest.importorskip("torch")

from recipes.encoder import lessons, voices
from recipes.encoder.examples import Examples
from recipes.encoder.lessons import STEP, Lesson
from recipes.encoder.targets import Targets
from recipes.encoder.teacher import heard_by_teacher
from recipes.material import acoustics
from samevoice import read_speech
from samevoice.audio import RATE
from samevoice.audio.channels import CONDITIONS
from samevoice.encoders.campplus.checkpoint import read_checkpoint
from samevoice.encoders.campplus.network import fold
from samevoice.encoders.pretrained import PRETRAINED


@pytest.fixture(scope="module")
def samples(examples):
    return read_speech(examples / "carlo/it-enrol1.opus").samples[: 100 * STEP]


def test_a_warp_moves_a_formant_and_keeps_the_pitch():
    pulses = (np.arange(RATE) % 160 == 0).astype(np.float32)
    vowel = signal.lfilter(*signal.iirpeak(2000, 4, fs=RATE), pulses).astype(np.float32)
    power = np.abs(np.fft.rfft(voices.warped(vowel, 1.15))) ** 2
    assert power.argmax() == pytest.approx(2300, abs=100)
    assert power[::100].sum() > 0.98 * power.sum()
    np.testing.assert_allclose(voices.warped(vowel, 1.0), vowel, atol=1e-5)


@pytest.mark.parametrize("kind", ["telephone", "codec"])
def test_coded_speech_is_brought_back_in_step(samples, kind):
    for seed in range(8):
        coded = lessons.in_step(CONDITIONS[kind](samples, np.random.default_rng(seed)), samples)
        levels = [one.reshape(-1, STEP // 4).std(axis=1) for one in (coded, samples)]
        likeness = [np.corrcoef(np.roll(levels[0], lag), levels[1])[0, 1] for lag in range(-8, 9)]
        assert np.argmax(likeness) == 8


def test_the_teachers_activations_pool_to_its_embedding(samples, with_campplus):
    embedding, activations = heard_by_teacher(samples)
    download = PRETRAINED["campplus"].download
    weight, bias = fold(read_checkpoint(download, download.path)).embedding
    pooled = weight.reshape(192, -1) @ np.r_[activations.mean(axis=0), activations.std(axis=0)] + bias
    assert activations.shape == (100, 512)
    assert np.corrcoef(pooled, embedding)[0, 1] > 0.98  # pairs of steps vary a little less than single ones


def test_lessons_are_made_once_and_a_synthetic_voice_can_be_somebody_else(examples, tmp_path, with_campplus):
    speakers = [[examples / "carlo/it-enrol1.opus", examples / "carlo/it-enrol2.opus"]]
    taught = lessons.lessons(tmp_path, speakers, casts=4)
    again = lessons.lessons(tmp_path, [], casts=4)
    assert all(np.array_equal(one.pcm, other.pcm) for one, other in zip(taught, again, strict=True))
    assert all(len(one.pcm) == STEP * len(one.activations) for one in taught)
    assert [one.real for one in taught] == [one.voice == 0 for one in taught]
    cosines = np.corrcoef([one.embedding for one in taught])[0, 1:]
    real = np.array([one.real for one in taught[1:]])
    assert cosines[real].min() > cosines[~real].min() + 0.2


def test_a_crop_that_goes_round_keeps_each_step_beside_its_activations(monkeypatch):
    monkeypatch.setattr(acoustics, "_ROOMS", 1)
    monkeypatch.setattr(acoustics, "_RESPONSES", 1)
    monkeypatch.setattr(Examples, "_recorded", lambda self, samples, rng: samples)
    rng = np.random.default_rng(0)
    loud = rng.random(37) < 0.5
    pcm = (rng.normal(size=37 * STEP) * np.where(loud, 3000, 30).repeat(STEP)).astype(np.int16)
    lesson = Lesson(pcm, loud[:, None], np.zeros(192), voice=0, real=True, coded=False)
    examples = Examples([lesson], {}, 2**15, seed=0)
    for _ in range(10):
        energies, activations = examples.draw(lesson, rng)
        levels = energies.mean(axis=1).reshape(-1, 4)[:, 1:3].min(axis=1)
        assert levels[activations[:, 0]].min() > levels[~activations[:, 0]].max()


def test_the_targets_of_a_lessons_steps_add_up_to_its_embedding():
    rng = np.random.default_rng(0)
    planted, activations = rng.normal(size=(12, 5)), rng.normal(3, 1, (300, 20, 12))
    embeddings = activations.mean(axis=1) @ planted + 7
    targets = Targets.of(
        [
            Lesson(None, *own, voice=number // 2, real=number < 100, coded=False)
            for number, own in enumerate(zip(activations, embeddings, strict=True))
        ]
    )
    steps = targets.of_steps(torch.from_numpy(activations)).numpy()
    centred = embeddings - embeddings.mean(axis=0)
    assert np.corrcoef(steps.mean(axis=1).ravel(), centred.ravel())[0, 1] > 0.999
    assert steps.std() == pytest.approx(1, abs=0.1)
    assert targets.chances[:100].sum() == pytest.approx(0.5)
