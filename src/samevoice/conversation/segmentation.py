"""Segmentation: what the sound alone says of each cell of a passage, before any voice is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samevoice.arrays import Array
from samevoice.audio import FRAME, Speech, activity
from samevoice.audio.masks import runs
from samevoice.audio.spectrum import OVERHANG
from samevoice.audio.speech import FRAMES_PER_SECOND
from samevoice.conversation.settings import CELL, CELLS_PER_SECOND

_VOICE_BINS = 64
_DIP, _DEEPEST_DIP = 7, 0.7  # so far below the sound nearby, in log energy, is so much of a pause


@dataclass(frozen=True, eq=False)
class Segmentation:
    """All but `speech` have a row for each cell."""

    speech: Speech  # padded to whole cells
    spoken: Array  # the share of its frames that are speech
    overlap_odds: Array  # the detector's log odds that two people speak at once
    levels: Array  # log energy
    pauses: Array  # bool: whether it starts within a pause
    breaks: Array  # from 0 to 1: how much of a pause it starts in

    def __len__(self) -> int:
        return len(self.spoken)

    @cached_property
    def overlap(self) -> Array:
        """The chance that two people speak at once."""
        chance: Array = 0.5 + 0.5 * np.tanh(self.overlap_odds / 2)
        return chance

    @cached_property
    def clean(self) -> Array:
        """How much it says of one voice, from 0 to 1."""
        return np.asarray(self.spoken * (1 - self.overlap), np.float32)

    @cached_property
    def phrases(self) -> Array:
        """A number that rises at each pause."""
        return np.cumsum(np.diff(self.pauses.astype(int), prepend=0) > 0)

    @property
    def times(self) -> Array:
        return self.speech.marks["time"][CELL // 2 :: CELL]

    def cut(self, first: int, last: int) -> Speech:
        return self.speech.cut(first / CELLS_PER_SECOND, last / CELLS_PER_SECOND)

    def since(self, first: int) -> "Segmentation":
        rows = self.spoken, self.overlap_odds, self.levels, self.pauses, self.breaks
        return Segmentation(self.cut(first, len(self)), *(values[first:] for values in rows))

    def longest_runs(self, cells: Array, seconds: float) -> list[Speech]:
        """Copies of up to `seconds` from a mask over the cells."""
        chosen, left = [], round(seconds * CELLS_PER_SECOND)
        for first, last in sorted(runs(cells), key=lambda run: -self.spoken[slice(*run)].sum()):
            if left > 0 and self.spoken[first:last].any():
                chosen.append(Speech.join([self.cut(first, min(last, first + left))]))
                left -= last - first
        return chosen


def segment(speech: Speech) -> Segmentation:
    speech = _in_whole_cells(speech)
    frames = len(speech.active)
    # The detector keeps only its decisions, and its doubts are needed here.
    samples = np.pad(speech.samples, (OVERHANG, OVERHANG + -frames % activity.STEP * FRAME), mode="edge")
    energies = activity.filterbank(samples)
    odds = activity.log_odds(energies)[:, 1].repeat(activity.STEP)
    spoken = _by_cell(speech.active).mean(axis=1)
    idle = spoken < 0.5
    jumps = np.diff(speech.marks["time"][::CELL], prepend=np.inf) > 2 * CELL / FRAMES_PER_SECOND
    pauses = (idle & np.r_[False, idle[:-1]]) | jumps
    levels = np.log(np.exp(energies[:frames, :_VOICE_BINS]).sum(axis=1))
    return Segmentation(
        speech,
        spoken,
        _by_cell(odds[:frames]).mean(axis=1),
        _by_cell(energies[:frames]).mean(axis=(1, 2)),
        pauses,
        np.maximum(_dips(levels), pauses),
    )


def smoothed(values: Array, reach: int) -> Array:
    """The mean of the rows within `reach` of each."""
    padding = [(reach + 1, reach)] + [(0, 0)] * (values.ndim - 1)
    sums = np.pad(values, padding, mode="edge").cumsum(axis=0, dtype=float)
    means: Array = (sums[2 * reach + 1 :] - sums[: len(values)]) / (2 * reach + 1)
    return means


def _by_cell(frames: Array) -> Array:
    return frames.reshape(-1, CELL, *frames.shape[1:])


def _in_whole_cells(speech: Speech) -> Speech:
    frames, missing = len(speech.active), -len(speech.active) % CELL
    return Speech(
        np.pad(speech.pcm[: frames * FRAME], (0, missing * FRAME), mode="reflect"),
        np.pad(speech.active, (0, missing)),
        speech.duration,
        speech.name,
        np.concatenate([speech.marks, speech.marks[-1:].repeat(missing)]),
    )


def _dips(levels: Array) -> Array:
    at_start = _by_cell(np.pad(levels, (CELL // 2, 0), mode="edge")[: len(levels)]).min(axis=1)
    nearby = smoothed(_by_cell(levels).max(axis=1), 4)
    depths: Array = _DEEPEST_DIP * np.clip((nearby - at_start) / _DIP, 0, 1)
    return depths
