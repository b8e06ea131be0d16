"""The features of the classic systems, named by a specification such as "mfcc+lpcc+deltas"."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.mel import mel_energies
from samevoice.audio.spectrum import (
    OVERHANG,
    WIDTH,
    WINDOWS,
    cosines,
    in_blocks,
    mel_filters,
    power_of,
    spectra,
    to_logs,
    windowed,
)
from samevoice.audio.speech import FRAME, Speech
from samevoice.errors import ModelError
from samevoice.features import prediction
from samevoice.features.bands import BANDS

DEFAULT = "mfcc"
_COEFFICIENTS = 19
_BANDS = 30


def _mfcc(samples: Array) -> Array:
    return _cepstra(mel_energies(samples, "hamming", _BANDS).T)


def _lpcc(samples: Array) -> Array:
    power = power_of(spectra(windowed(samples, "hamming")))
    return prediction.all_pole_cepstra(prediction.predictors(power, prediction.TRACT_ORDER), _COEFFICIENTS)


def _rpcc(samples: Array) -> Array:
    phase = prediction.residual_phase(spectra(windowed(samples, "hamming")))
    return _mel_cepstra(spectra(phase[:, :WIDTH] * WINDOWS["hamming"]))


def _glfcc(samples: Array) -> Array:
    return _mel_cepstra(prediction.glottal_flow(spectra(windowed(samples, "hamming", emphasis=0))))


def _energy(samples: Array) -> Array:
    frames = windowed(samples, "hamming")
    logs: Array = np.log1p(np.einsum("ij,ij->i", frames, frames))[:, None]
    return logs


# From samples to one row for each of their frames.
_FRAMEWISE: dict[str, Callable[[Array], Array]] = {
    "mfcc": _mfcc,
    "lpcc": partial(in_blocks, _lpcc),
    "rpcc": partial(in_blocks, _rpcc),
    "glfcc": partial(in_blocks, _glfcc),
    "energy": partial(in_blocks, _energy),
}
KINDS = (*_FRAMEWISE, *BANDS)
STEPS = ("deltas", "double-deltas", "cmn")


def extract(speech: Speech, spec: str = DEFAULT, *, pauses: bool = False) -> Array:
    """(frames, dimensions) float32 features of the active frames, or with `pauses` of all of them.

    `spec` joins with "+" one or more of `KINDS`, which are concatenated, and any of `STEPS`: "deltas" appends
    slopes, "double-deltas" slopes and their slopes, and "cmn" subtracts the mean of the active frames.
    """
    return finish([static(speech, kind) for kind in kinds_of(spec)], speech.active, spec, pauses=pauses)


def kinds_of(spec: str) -> list[str]:
    """The kinds of coefficient in a specification. Raises `ModelError` if it is not a valid one."""
    words = spec.split("+")
    kinds = [word for word in words if word not in STEPS]
    if not kinds or not set(kinds) <= set(KINDS) or len(set(words)) < len(words):
        raise ModelError(
            f"no features called {spec!r}; join with + one or more of {', '.join(KINDS)}, "
            f"and optionally {', '.join(STEPS)}"
        )
    return kinds


def static(speech: Speech, kind: str) -> Array:
    """One kind's coefficients, from a frame centred on each step of `speech.active`."""
    pcm = speech.pcm[: len(speech.active) * FRAME]
    samples = np.concatenate([pcm[:OVERHANG][::-1], pcm, pcm[-OVERHANG:][::-1]], dtype=np.float32)
    return BANDS[kind].cepstra(samples, speech.active) if kind in BANDS else _FRAMEWISE[kind](samples)


def finish(statics: Sequence[Array], active: Array, spec: str, *, pauses: bool) -> Array:
    """Join the `static` coefficients of a specification's kinds, and apply its steps."""
    words = spec.split("+")
    parts = [np.hstack(statics)]
    if "cmn" in words and active.any():
        parts[0] -= parts[0][active].mean(axis=0)
    for _ in range(2 if "double-deltas" in words else "deltas" in words):
        parts.append(_slopes(parts[-1]))
    frames = np.hstack(parts)
    return frames if pauses else frames.compress(active, axis=0)


def _slopes(frames: Array) -> Array:
    """The regression line's slope over five frames."""
    held = np.concatenate([frames[:1], frames[:1], frames, frames[-1:], frames[-1:]])
    slopes: Array = (held[3:-1] - held[1:-3] + 2 * (held[4:] - held[:-4])) / 10
    return slopes


def _mel_cepstra(transforms: Array) -> Array:
    return _cepstra(power_of(transforms) @ mel_filters(_BANDS))


def _cepstra(energies: Array) -> Array:
    cepstra: Array = to_logs(energies) @ cosines(_BANDS, _COEFFICIENTS)
    return cepstra
