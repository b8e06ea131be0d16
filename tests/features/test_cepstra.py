from dataclasses import replace

import kaldi_native_fbank as knf
import numpy as np
import pytest
import soundfile
from scipy.signal import savgol_filter

from samevoice.audio import Speech, read_speech
from samevoice.background.features import features_of
from samevoice.corpus.recording import Recording
from samevoice.errors import AudioError, ModelError
from samevoice.features.cepstra import KINDS, extract


@pytest.fixture(scope="module")
def clip(examples):
    return examples / "carlo" / "it-test1.opus"


@pytest.fixture(scope="module")
def speech(clip):
    return read_speech(clip)


def test_mfcc_equals_kaldis(speech):
    options = knf.MfccOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, False
    options.frame_opts.window_type, options.mel_opts.num_bins = "hamming", 30
    options.num_ceps, options.cepstral_lifter = 20, 0
    computer = knf.OnlineMfcc(options)
    computer.accept_waveform(16_000, speech.pcm[: 160 * len(speech.active)].astype(np.float32))
    computer.input_finished()
    kaldi = np.array([computer.get_frame(i)[1:] for i in range(computer.num_frames_ready)])
    np.testing.assert_allclose(extract(speech, "mfcc", pauses=True), kaldi, atol=2e-3)
    np.testing.assert_allclose(extract(speech, "mfcc"), kaldi[speech.active], atol=2e-3)


def test_a_combination_is_its_parts_side_by_side(speech):
    parts = [extract(speech, kind) for kind in ("lpcc", "mfcc")]
    np.testing.assert_array_equal(extract(speech, "lpcc+mfcc"), np.hstack(parts))


def test_steps_subtract_the_mean_and_append_slopes(speech):
    static = extract(speech, "mfcc", pauses=True)
    slopes = savgol_filter(static, 5, 1, deriv=1, axis=0, mode="nearest")
    curves = savgol_filter(slopes, 5, 1, deriv=1, axis=0, mode="nearest")
    expected = np.hstack([static - static[speech.active].mean(axis=0), slopes, curves])[speech.active]
    np.testing.assert_allclose(extract(speech, "mfcc+cmn+double-deltas"), expected, atol=1e-4)
    np.testing.assert_allclose(extract(speech, "deltas+cmn+mfcc"), expected[:, :38], atol=1e-4)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "energy"])
def test_loudness_does_not_matter(speech, kind):
    quiet = replace(speech, pcm=speech.pcm // 4)
    loud = replace(speech, pcm=quiet.pcm * 4)
    change = np.abs(extract(loud, kind) - extract(quiet, kind)) / extract(loud, kind).std(axis=0)
    assert change.mean() < 0.01


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "wave", [np.zeros(8000), np.full(8000, 32_767), 30_000 * np.sin(np.arange(8000) / 5)]
)
def test_degenerate_sound_gives_finite_features(kind, wave):
    frames = extract(Speech(wave.astype(np.int16), np.ones(50, bool), 0.5), kind)
    assert len(frames) == 50
    assert frames.dtype == np.float32
    assert np.isfinite(frames).all()


@pytest.mark.parametrize("spec", ["", "plp", "mfcc+", "deltas", "mfcc+mfcc"])
def test_a_bad_specification_names_the_choices(speech, spec):
    with pytest.raises(ModelError, match="mfcc, lpcc, rpcc, glfcc"):
        extract(speech, spec)


def test_cached_features_are_the_same_and_need_no_decoding(clip, speech, monkeypatch):
    features_of(Recording(clip), "mfcc+glfcc")
    monkeypatch.delattr(Recording, "speech")
    np.testing.assert_array_equal(features_of(Recording(clip), "glfcc+cmn"), extract(speech, "glfcc+cmn"))


def test_training_leaves_out_silence_but_not_a_missing_file(tmp_path, caplog):
    soundfile.write(tmp_path / "silence.wav", np.zeros(16_000), 16_000)
    assert features_of(Recording(tmp_path / "silence.wav"), "mfcc+deltas+cmn").shape == (0, 38)
    assert "silence.wav: no speech found" in caplog.text
    with pytest.raises(AudioError, match="missing"):
        features_of(Recording(tmp_path / "missing.wav"), "mfcc")


def test_masking_makes_noisy_speech_look_like_clean(speech):
    hiss = np.random.default_rng(0).normal(0, speech.pcm.std() / 8, len(speech.pcm))
    noisy = replace(speech, pcm=((speech.pcm + hiss) / 2).astype(np.int16))

    def change(kind):
        clean = extract(speech, kind)
        return (np.abs(extract(noisy, kind) - clean) / clean.std(axis=0)).mean()

    assert change("mfcc-masked") < 0.7 * change("mfcc-narrow") < 0.7 * change("mfcc-wide")
