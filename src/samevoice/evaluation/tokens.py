"""Measured pieces of speech. They are planned from where the speech lies, and decoded only when needed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.audio import FRAME, RATE, Speech, read_speech
from samevoice.audio.gateway import MIN_SECONDS
from samevoice.cache import digest, remember
from samevoice.corpus.recording import Recording
from samevoice.errors import AudioError
from samevoice.evaluation.protocol import UNLABELLED
from samevoice.language.phones import PhoneAnalyser

_STEP = FRAME / RATE


@dataclass(frozen=True, eq=False)
class Clip:
    """A run of frames in the `Speech` of one recording."""

    recording: Recording
    first: int
    spoken: Array  # (frames + 1,) how many of the recording's frames before each boundary are speech
    times: Array  # (frames,) where each frame starts in the file, in seconds

    @property
    def seconds(self) -> float:
        return int(self.spoken[-1] - self.spoken[0]) * _STEP

    @property
    def active(self) -> Array:
        return np.diff(self.spoken).astype(bool)

    @property
    def language(self) -> str:
        return self.recording.language or UNLABELLED

    def divide(self, seconds: float) -> tuple["Clip", "Clip"]:
        """The first `seconds` of speech, and what follows. A clip with no more than that stays whole."""
        frame = int(np.searchsorted(self.spoken, self.spoken[0] + round(seconds / _STEP), side="right")) - 1
        return (
            replace(self, spoken=self.spoken[: frame + 1], times=self.times[:frame]),
            Clip(self.recording, self.first + frame, self.spoken[frame:], self.times[frame:]),
        )

    def as_recording(self) -> Recording:
        """The part of the file that holds this clip, and no other."""
        return replace(self.recording, start=float(self.times[0]), end=float(self.times[-1]) + _STEP)


@dataclass(frozen=True, eq=False)
class Token:
    """Speech of one speaker, which a system sees as one recording."""

    clips: tuple[Clip, ...]

    @property
    def speaker(self) -> str:
        return str(self.clips[0].recording.speaker)

    @property
    def language(self) -> str:
        """Such as `zh`, or `zh+en` if it mixes two."""
        return "+".join(self.languages)

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(clip.language for clip in self.clips))

    @property
    def seconds(self) -> float:
        return total_seconds(self.clips)

    @property
    def digest(self) -> str:
        return digest(*(part for one in self.clips for part in (one.recording.digest, one.first, one.active)))

    def speech(self, read: Callable[[Recording], Speech] = Recording.speech) -> Speech:
        parts = [
            read(one.recording).cut(one.first * _STEP, (one.first + len(one.times)) * _STEP)
            for one in self.clips
        ]
        return replace(Speech.join(parts), active=np.concatenate([one.active for one in self.clips]))


def whole_clip(recording: Recording, analyser: PhoneAnalyser | None = None) -> Clip:
    """All the speech in a recording: with an `analyser`, the part of it in which that hears phones."""

    def locate_speech() -> Arrays:
        speech = read_speech(recording.audio)
        if analyser and (speech := analyser.detect_speech(speech)).seconds < MIN_SECONDS:
            raise AudioError(speech.name, f"only {speech.seconds:.2f} s of phones")
        return {"active": speech.active, "times": speech.marks["time"]}

    key = digest(recording.digest, analyser and analyser.languages)
    frames = remember("speech-frames", key, locate_speech)
    return Clip(recording, 0, np.r_[0, frames["active"].cumsum()], frames["times"])


def total_seconds(clips: Iterable[Clip]) -> float:
    return round(sum(clip.seconds for clip in clips), 2)


def take(clips: Sequence[Clip], seconds: float) -> tuple[list[Clip], list[Clip]]:
    """The first `seconds` of speech, less a last scrap too short to use, and all that was not taken."""
    taken: list[Clip] = []
    for index, clip in enumerate(clips):
        wanted = round(seconds - total_seconds(taken), 2)
        if wanted < MIN_SECONDS:
            return taken, list(clips[index:])
        head, tail = clip.divide(wanted)
        taken.append(head)
        if tail.seconds:
            return taken, [tail, *clips[index + 1 :]]
    return taken, []


def fixed_tokens(clips: Iterable[Clip], seconds: float) -> Iterator[Token]:
    """Cut long clips and join short ones into tokens of `seconds`. What is left over is dropped."""
    seconds = round(seconds, 2)
    held: list[Clip] = []
    for clip in clips:
        while clip.seconds:
            head, clip = clip.divide(seconds - total_seconds(held))
            held.append(head)
            if total_seconds(held) >= seconds:
                yield Token(tuple(held))
                held = []


def listed_tokens(clips: Iterable[Clip], seconds: float) -> Iterator[Token]:
    """Tokens from recordings that a list calls tests: each gives at least one, however short it is."""
    for clip in clips:
        yield from list(fixed_tokens([clip], seconds)) or [Token((clip,))]


def mixed_token(first: Token, second: Token) -> Token:
    """The first half of one token, and then the first half of another."""
    halves = (next(fixed_tokens(one.clips, one.seconds / 2)) for one in (first, second))
    return Token(tuple(clip for half in halves for clip in half.clips))
