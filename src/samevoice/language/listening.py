"""The phones and the speech in a whole recording, at their times in it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from samevoice.audio import FRAME, RATE, Audio, Source, Speech, as_audio, stream_speech
from samevoice.audio.regions import regions_of
from samevoice.errors import AudioError
from samevoice.language.phones import STRENGTHS, PhoneAnalyser
from samevoice.language.segments import PhoneSegment

_STEP = FRAME / RATE
_GROUP_SECONDS = 15  # short stretches of speech are adapted to together


class PhoneTranscript(NamedTuple):
    segments: list[PhoneSegment]
    speech: list[tuple[float, float]]  # the start and end of each run of phones, in seconds


def listen(
    audio: Source | Audio,
    analyser: PhoneAnalyser | None = None,
    strengths: Mapping[str, float] = STRENGTHS,
    language: str | None = None,
) -> PhoneTranscript:
    """Recognise phones, by default with the shipped recognisers. They are named in `language`, if given."""
    analyser = analyser or PhoneAnalyser.shipped()
    segments, times = [], []
    for group in _grouped(stream_speech(audio)):
        speech = analyser.detect_speech(Speech.join([part for _, part in group]))
        times.append(speech.marks["time"][speech.active])
        found, offset = analyser.segments(speech, strengths, language) if speech.active.any() else [], 0
        for start, part in group:
            first, last = offset, offset + len(part.active)
            shift, offset = start - first * _STEP, last
            segments += [
                one._replace(
                    start=round(one.start + shift, 2), end=round(min(one.end, last * _STEP) + shift, 2)
                )
                for one in found
                if first <= round(one.start / _STEP) < last
            ]
    if not any(map(len, times)):
        raise AudioError(as_audio(audio).name, "no speech found")
    return PhoneTranscript(segments, regions_of(times))


def _grouped(stretches: Iterable[tuple[float, Speech]]) -> Iterator[list[tuple[float, Speech]]]:
    """Groups of at least `_GROUP_SECONDS`, if there is that much: the last takes what is left over."""
    full: list[tuple[float, Speech]] = []
    filling: list[tuple[float, Speech]] = []
    for stretch in stretches:
        filling.append(stretch)
        if sum(part.duration for _, part in filling) >= _GROUP_SECONDS:
            if full:
                yield full
            full, filling = filling, []
    if full or filling:
        yield full + filling
