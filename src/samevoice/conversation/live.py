"""Who is speaking now, in samples as they arrive.

The speech since the last change of voice is held open. Every tick it is compared with the voices heard so
far and with the gallery. Once it ends or grows long, it joins a voice or starts one.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import soxr

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.audio import FRAME, RATE, Audio, Speech, SpeechDetector
from samevoice.audio.chunks import as_float
from samevoice.audio.source import Samples, check_layout
from samevoice.audio.speech import FRAME_MARKS, FRAMES_PER_SECOND, to_pcm
from samevoice.conversation.drafts import corrected_cosines, segments
from samevoice.conversation.embedding import Embedder, Track, reliability_of
from samevoice.conversation.live_clustering import LiveClustering
from samevoice.conversation.naming import Naming
from samevoice.conversation.segmentation import Segmentation, segment
from samevoice.conversation.settings import CELL, CELLS_PER_SECOND
from samevoice.conversation.voices import Voice, VoiceStats, clean_runs
from samevoice.errors import AudioError
from samevoice.gallery import Gallery
from samevoice.models.decision import FALSE_ACCEPT
from samevoice.models.loading import ModelLike
from samevoice.models.model import Representation

_NAME = "<live>"
_CELL_SAMPLES = CELL * FRAME
_TICK, _LAG, _CONTEXT = 4, 1, 32  # cells: between decisions, left undecided, and shown to the detector
_PASS_CELLS = 21  # the least that CAM++ hears in int8
_MOST_OPEN_CELLS = 36
_LEAST_SECONDS = 0.6  # of a new voice, before anything is said of it
_SAME_VOICE = 0.87  # the corrected cosine, between the two sides of a cut, from which it is none
_SETTLED_SECONDS = 2.0  # after which open speech is not judged again, and an unknown voice is a stranger


@dataclass(frozen=True, slots=True)
class LiveEvent:
    """A change in who is speaking. It holds until the next."""

    time: float  # seconds of the stream that had been heard
    start: float  # when this speech, or this silence, began
    speaking: bool
    speaker: str | None  # a name, or a label such as "Stranger 1"; None in silence, and until it is known
    enrolled: bool = False
    llr: float | None = None  # the evidence for a name

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class LiveTimeline:
    """Follows one stream, for one thread at a time. Its events do not depend on how the stream is chunked."""

    def __init__(
        self,
        gallery: Gallery | None,
        rate: int = RATE,
        *,
        false_accept: float = FALSE_ACCEPT,
        model: ModelLike = None,
    ) -> None:
        self.rate = rate
        self.now = LiveEvent(0, 0, False, None)  # the latest event
        naming = Naming(gallery, model, false_accept)
        self._embedder = Embedder.of(naming.lineup.model)
        self._settings = self._embedder.settings
        self._voices = LiveClustering(naming, self._settings)
        self._unheard = np.zeros(0, np.float32)
        self._context = np.zeros(0, np.float32)
        self._cells = 0  # that have been heard
        self._speech_end = 0  # the cell after the latest speech
        # The latest speech, with a row for each cell. The last `_open` of them belong to no voice yet.
        self._samples, self._active = np.zeros((0, _CELL_SAMPLES), np.float32), np.zeros((0, CELL), bool)
        self._numbers, self._vectors = np.zeros(0, int), np.zeros((0, self._embedder.system.dimensions), "f4")
        self._open, self._settled = 0, False

    @property
    def rate(self) -> int:
        """Of the samples to come. It may be set if the stream's changes."""
        return self._rate

    @rate.setter
    def rate(self, rate: int) -> None:
        check_layout(Audio(_NAME), rate, 1)
        self._rate, self._resampler = rate, soxr.ResampleStream(rate, RATE, 1) if rate != RATE else None

    def feed(self, samples: Samples) -> list[LiveEvent]:
        """Take (samples,) or (samples, channels), as floats in [-1, 1] or as integers."""
        array = np.asarray(samples)
        if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
            raise AudioError(_NAME, f"expected real samples in 1 or 2 axes, not {array.dtype}{array.shape}")
        check_layout(Audio(_NAME), RATE, array.shape[1] if array.ndim == 2 else 1)
        mono = as_float(array).mean(axis=1) if array.ndim == 2 else as_float(array)
        if not np.abs(mono).max(initial=0) < 1e12:
            raise AudioError(_NAME, "holds NaN or infinite samples")
        held = np.concatenate(
            [self._unheard, self._resampler.resample_chunk(mono) if self._resampler else mono]
        )
        whole = len(held) - len(held) % (_TICK * _CELL_SAMPLES)
        self._unheard = held[whole:].copy()
        # Each stream keeps to one core: many run at once, and a tick is too short to share out.
        return (
            parallel.as_task(self._events, held[:whole].reshape(-1, _TICK * _CELL_SAMPLES)) if whole else []
        )

    def finish(self) -> list[LiveEvent]:
        """The stream has ended, and so has any speech."""
        return list(self._become(self._speech_end, False))

    def _events(self, ticks: Array) -> list[LiveEvent]:
        return [event for samples in ticks for event in self._tick(samples)]

    def _tick(self, samples: Array) -> Iterator[LiveEvent]:
        if new := self._detect(samples):
            cells = self._embed(new)
            yield from self._follow(cells)
        elif (
            self.now.speaking
            and self._cells - self._speech_end > self._settings.pause_seconds * CELLS_PER_SECOND
        ):
            if self._open:
                self._close(segment(self._speech()), self._open)
            yield from self._become(self._speech_end, False)

    def _detect(self, samples: Array) -> int:
        """Add the new cells that hold speech or end it, and count them."""
        self._context = np.concatenate([self._context, samples])[-_CONTEXT * _CELL_SAMPLES :]
        self._cells += _TICK
        # Following the stream puts a detector a second behind, so this one is told that it ends here.
        active = SpeechDetector().feed(self._context, last=True).speech.reshape(-1, CELL)
        numbers = np.arange(self._cells - len(active), self._cells)
        spoken = active.any(axis=1)
        kept = np.convolve(spoken, [1, 1, 1], "same") > 0
        # An onset is often found only a tick later.
        kept &= (numbers > self._numbers[-1:].max(initial=-1)) & (numbers >= self._cells - _LAG - 2 * _TICK)
        kept[-_LAG:] = False
        if (kept & spoken).any():
            self._speech_end = int(numbers[kept & spoken][-1]) + 1
        elif not self._open:
            return 0
        self._samples = np.concatenate([self._samples, self._context.reshape(-1, _CELL_SAMPLES)[kept]])
        self._active = np.concatenate([self._active, active[kept]])
        self._numbers = np.concatenate([self._numbers, numbers[kept]])
        self._open += int(kept.sum())
        return int(kept.sum())

    def _speech(self) -> Speech:
        marks = np.zeros(self._active.size, FRAME_MARKS)
        marks["time"] = (self._numbers[:, None] * CELL + np.arange(CELL)).ravel() / FRAMES_PER_SECOND
        samples = self._samples.ravel()
        return Speech(
            to_pcm(samples - samples.mean()), self._active.ravel(), len(samples) / RATE, _NAME, marks
        )

    def _embed(self, new: int) -> Segmentation:
        """Forget all but the open speech and some context, and give the newest cells their vectors."""
        rows = slice(-max(self._open, _PASS_CELLS), None)
        self._samples, self._active, self._numbers = (
            self._samples[rows],
            self._active[rows],
            self._numbers[rows],
        )
        cells = segment(self._speech())
        latest = self._embedder.vectors(cells, (max(0, len(cells) - _PASS_CELLS), len(cells)))
        # The last windows of the tick before were cut short.
        redone = min(new + self._settings.window_cells // 2, len(latest))
        earlier = self._vectors[: max(0, len(self._vectors) - (redone - new))]
        self._vectors = np.concatenate([earlier, latest[-redone:]])[rows]
        return cells

    def _follow(self, cells: Segmentation) -> Iterator[LiveEvent]:
        """Close the open speech up to its last change of voice, and judge the rest."""
        if before := self._before_change(cells):
            self._close(cells, before)
        seconds = cells.spoken[-self._open :].sum() / CELLS_PER_SECOND
        start = int(self._numbers[-self._open])
        if self._open > _MOST_OPEN_CELLS:
            yield from self._become(start, True, self._close(cells, self._open))
        elif seconds < _LEAST_SECONDS:
            if not self.now.speaking:
                yield from self._become(start, True)
        elif not self._settled:
            self._settled = seconds >= _SETTLED_SECONDS
            voice = self._voices.likeliest(*self._heard(cells, self._open))
            if voice is None and self._settled:
                voice = self._close(cells, self._open)
            # Doubt about a few words is no news, while the voice before them may be talking on.
            if voice or not self.now.speaker or seconds > 2 * _LEAST_SECONDS:
                yield from self._become(start, True, voice)

    def _before_change(self, cells: Segmentation) -> int:
        """How many of the open cells come before another voice takes over, or 0."""
        reliability, cells = reliability_of(cells, self._vectors), cells.since(len(cells) - self._open)
        vectors, likeness = self._vectors[-self._open :], {0: _SAME_VOICE}
        for cut, _ in segments(cells, vectors, self._settings)[1:]:
            if cells.spoken[cut:].sum() / CELLS_PER_SECOND >= _LEAST_SECONDS:
                sides = (np.arange(len(cells)) < cut) == np.array([[True], [False]])
                weights = sides * cells.clean / CELLS_PER_SECOND
                sums = weights @ vectors
                cosines = corrected_cosines(sums @ sums.T, weights.sum(axis=1), reliability, self._settings)
                likeness[cut] = cosines[0, 1]
        return min(likeness, key=likeness.__getitem__)

    def _heard(self, cells: Segmentation, count: int) -> tuple[Voice, Representation]:
        """The first `count` open cells as a voice of their own, and as the gallery's model hears them."""
        first = len(cells) - self._open
        own = np.isin(np.arange(len(cells)), range(first, first + count))
        speech, model = cells.cut(first, first + count), self._voices.model
        heard = self._embedder.model.represent(speech)
        track = Track(self._vectors, np.zeros(len(cells)), reliability_of(cells, self._vectors), {})
        stats = VoiceStats.of(own, cells, track, self._embedder.whitened(heard))
        voice = Voice(stats, clean_runs(own, cells, self._embedder, self._settings.naming_seconds))
        return voice, heard if model is self._embedder.model else model.represent(speech)

    def _close(self, cells: Segmentation, count: int) -> Voice | None:
        """Give the first `count` open cells to a voice, if they are enough to tell."""
        enough = cells.spoken[len(cells) - self._open :][:count].sum() / CELLS_PER_SECOND >= _LEAST_SECONDS
        voice = self._voices.add(*self._heard(cells, count)) if enough else None
        self._open, self._settled = self._open - count, False
        return voice

    def _become(self, start: int, speaking: bool, voice: Voice | None = None) -> Iterator[LiveEvent]:
        speaker = self._voices.label(voice) if voice else None
        llr = voice.llr if voice and voice.name else None
        if (speaking, speaker) != (self.now.speaking, self.now.speaker):
            times = self._cells / CELLS_PER_SECOND, start / CELLS_PER_SECOND
            self.now = LiveEvent(*times, speaking, speaker, llr is not None, llr)
            yield self.now
