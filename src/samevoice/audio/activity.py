"""The speech detector's network: log mel energies in, and every 40 ms the log odds of speech and of overlap.

It is all convolutions, so a step's result depends only on `STEPS_BACK` and `STEPS_AHEAD` around it.
recipes/speech_detector trains it.
"""

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.fbank import fbank
from samevoice.audio.speech import FULL_SCALE
from samevoice.files import PARAMETERS
from samevoice.runtime import GraphFile, run_graph

STEP = 4  # frames of the filterbank in one step of the network
STEPS_BACK, STEPS_AHEAD = 128, 16
GRAPH = GraphFile(PARAMETERS / "speech-detector.onnx")
_PEAK_STEPS = 32
_MEAN_STEPS = 32
_RANGE = 16  # in log energy, which is 70 dB
_VOICE_BINS, _BAND_BINS, _FLOOR_STEPS = 64, 8, 64
_QUIET = 15  # 35 dB below speech at an ordinary level
_CLEAR_RISE = 6  # 26 dB


def filterbank(samples: Array) -> Array:
    """The encoders' log mel energies, at a scale that keeps a faint recording clear of their floor."""
    return fbank(samples * np.float32(FULL_SCALE))


def log_odds(energies: Array) -> Array:
    """(steps x STEP, bins) → (steps, 2): of speech, and of two or more people at once."""
    return run_graph(GRAPH, "cpu", {"planes": network_input(energies[None])}, small=True)[0]


def network_input(energies: Array) -> Array:
    """(..., frames, bins) log energies → (..., 2, frames, bins), whatever the level of the recording.

    The first plane is relative to the peak of the last 1.3 s, and the second to each bin's mean in that time.
    """
    *batch, frames, bins = energies.shape
    steps = energies.reshape(*batch, frames // STEP, STEP, bins)
    peak = _running(
        np.maximum, steps.reshape(*batch, -1, STEP * bins).max(axis=-1, keepdims=True), _PEAK_STEPS
    )
    floored = np.maximum(steps, peak[..., None] - _RANGE)
    mean = _running(np.add, _summed(floored), _MEAN_STEPS) / (STEP * _MEAN_STEPS)
    planes = np.empty((*batch, 2, frames // STEP, STEP, bins), np.float32)
    np.subtract(floored, peak[..., None] - _RANGE / 2, out=planes[..., 0, :, :, :])
    np.subtract(floored, mean[..., None, :], out=planes[..., 1, :, :, :])
    return planes.reshape(*batch, 2, frames, bins)


def faintness(energies: Array) -> Array:
    """(steps,) in log energy: 0 unless the sound is both very quiet and barely above the noise.

    The network ignores the level, so it cannot tell talk in the next room from a speaker in this one.
    """
    steps = energies.reshape(-1, STEP, energies.shape[1])[:, :, :_VOICE_BINS]
    shortfall = _QUIET - steps.max(axis=(1, 2))
    if shortfall.max() <= 0:
        return np.zeros(len(steps))
    bands = np.einsum("sbi->sb", _summed(steps).reshape(len(steps), -1, _BAND_BINS)) / (STEP * _BAND_BINS)
    rise = (bands - _running(np.minimum, bands, _FLOOR_STEPS)).max(axis=1)
    faint: Array = np.minimum(shortfall, _CLEAR_RISE - rise).clip(min=0)
    return faint


def _summed(steps: Array) -> Array:
    """Over the frames of each step. `sum` is slow along a short axis."""
    sums: Array = np.einsum("...fb->...b", steps)
    return sums


def _running(combine: np.ufunc, rows: Array, count: int) -> Array:
    """Combine each row with those before it, by doubling, so that rounding is the same in any chunk."""
    rows = np.concatenate([rows[..., :1, :].repeat(count - 1, axis=-2), rows], axis=-2)
    for shift in (2**power for power in range(count.bit_length() - 1)):
        rows = combine(rows[..., shift:, :], rows[..., :-shift, :])
    return rows
