"""Speech detection on samples as they arrive."""

from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array
from samevoice.audio import activity
from samevoice.audio.activity import STEP
from samevoice.audio.masks import closed, dilated
from samevoice.audio.spectrum import OVERHANG
from samevoice.audio.speech import FRAME

# Raise it whenever the decisions change: galleries then pass their speech through the detector again.
REVISION = 1

# Log odds. A step is speech if it may be, and is near one that surely is: music and noise seldom are.
_POSSIBLE, _SURE = -0.5, 3.5
_FAINT_COST = 5  # in log odds for each unit of faintness
_OVERLAP = -0.5
_SURE_AHEAD, _SURE_BACK = 4, 25  # steps
_PAUSE_STEPS = 3  # the longest that still counts as speech
_STEPS_AHEAD = activity.STEPS_AHEAD + _SURE_AHEAD + _PAUSE_STEPS
_STEPS_BACK = activity.STEPS_BACK + _SURE_BACK + _PAUSE_STEPS


class Activity(NamedTuple):
    """Masks over frames of 10 ms."""

    speech: Array
    overlap: Array  # two or more people at once


class SpeechDetector:
    """Follows one stream of 16 kHz samples, under a second behind it, however they are chunked."""

    def __init__(self) -> None:
        self._samples = np.zeros(0, np.float32)  # those not yet in the energies, and their overhang
        self._energies = np.zeros((0, 80), np.float32)
        self._decided = 0  # steps at the start of the energies that are kept only as context
        self._owed = 0  # samples without a decision

    def feed(self, samples: Array, *, last: bool = False) -> Activity:
        """The frames that can now be decided, after those of the call before. `last` decides them all."""
        self._owed += len(samples)
        self._extend(np.asarray(samples, np.float32), last)
        first, end = self._decided, len(self._energies) // STEP - (0 if last else _STEPS_AHEAD)
        if end <= first:
            return Activity(np.zeros(0, bool), np.zeros(0, bool))
        masks = decisions(activity.log_odds(self._energies), activity.faintness(self._energies))
        speech, overlap = (mask[first:end].repeat(STEP)[: self._owed // FRAME] for mask in masks)
        self._owed -= len(speech) * FRAME
        self._decided = min(end, _STEPS_BACK)
        self._energies = self._energies[(end - self._decided) * STEP :]
        return Activity(speech, overlap)

    def _extend(self, samples: Array, last: bool) -> None:
        parts = [self._samples if len(self._samples) else samples[:1].repeat(OVERHANG), samples]
        if last:
            final = (samples if len(samples) else self._samples)[-1:]
            parts.append(final.repeat(OVERHANG + (OVERHANG - sum(map(len, parts))) % (STEP * FRAME)))
        held = np.concatenate(parts)
        whole = max(0, len(held) - 2 * OVERHANG) // (STEP * FRAME) * (STEP * FRAME)
        if whole:
            self._energies = np.concatenate(
                [self._energies, activity.filterbank(held[: whole + 2 * OVERHANG])]
            )
        self._samples = held[whole:]


def decisions(log_odds: Array, faintness: Array) -> tuple[Array, Array]:
    """(steps, 2) log odds → masks over the steps, of speech and of overlap."""
    sure = log_odds[:, 0] - _FAINT_COST * faintness > _SURE
    speech = (log_odds[:, 0] > _POSSIBLE) & dilated(sure, _SURE_AHEAD, _SURE_BACK)
    return closed(speech, _PAUSE_STEPS), speech & (log_odds[:, 1] > _OVERLAP)
