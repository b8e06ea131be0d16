"""Gathers the speech of a long recording into passages, so that memory does not depend on its length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samevoice.arrays import Array
from samevoice.audio import Audio, Speech, stream_speech
from samevoice.audio.gateway import MIN_SECONDS
from samevoice.audio.speech import FRAMES_PER_SECOND
from samevoice.errors import AudioError
from samevoice.learning.viterbi import Span

CELL = 5  # frames of speech in a cell: the step in which the speaker can change
CELLS_PER_SECOND = FRAMES_PER_SECOND // CELL
_PASSAGE_SECONDS = 120
_LEAST_SECONDS = 40  # a last passage shorter than this joins the one before


@dataclass(frozen=True, eq=False)
class Passage:
    """A few minutes of speech, counted in cells. Pauses lie between or within cells and count for nothing."""

    speech: Speech

    @cached_property
    def frames(self) -> Array:
        """(cells, CELL) the frames of `speech` in each cell."""
        active = np.flatnonzero(self.speech.active)
        return np.pad(active, (0, -len(active) % CELL), mode="edge").reshape(-1, CELL)

    def __len__(self) -> int:
        return len(self.frames)

    def cut(self, span: Span) -> Speech:
        first, last = self.frames[span[0], 0], self.frames[span[1] - 1, -1] + 1
        part = self.speech.cut(first / FRAMES_PER_SECOND, last / FRAMES_PER_SECOND)
        # A copy, so that a part that is kept does not keep the whole passage.
        return Speech.join([part])


def passages(audio: Audio) -> Iterator[Passage]:
    held: list[Speech] = []
    ready = 0  # how many of the held stretches make up the next passage
    for _, stretch in stream_speech(audio):
        held.append(stretch)
        if not ready and _seconds(held) >= _PASSAGE_SECONDS:
            ready = len(held)
        elif ready and _seconds(held[ready:]) >= _LEAST_SECONDS:
            yield Passage(Speech.join(held[:ready]))
            held, ready = held[ready:], 0
    if _seconds(held) < MIN_SECONDS:
        raise AudioError(audio.name, "no speech found")
    yield Passage(Speech.join(held))


def _seconds(stretches: Sequence[Speech]) -> float:
    return sum(speech.seconds for speech in stretches)
