"""Follows a recording from start to end, passage by passage."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from samevoice.audio import Audio, Source, as_audio
from samevoice.audio.regions import regions_of
from samevoice.conversation.clustering import SpeakerCluster, SpeakerClustering
from samevoice.conversation.passages import Passage, passages
from samevoice.conversation.segmentation import SpeakerSegment, segments
from samevoice.conversation.turns import Timeline, Turn
from samevoice.errors import ModelError
from samevoice.gallery import Gallery
from samevoice.models.decision import FALSE_ACCEPT
from samevoice.progress import track

_PAUSE_SECONDS = 1.0  # a longer one ends a turn


class _Spoken(NamedTuple):
    start: float
    end: float
    voice: SpeakerCluster
    language: str | None


def timeline(gallery: Gallery, audio: Source | Audio, *, false_accept: float = FALSE_ACCEPT) -> Timeline:
    """Who spoke when, and in which language. `false_accept` is the share of strangers who may get a name."""
    audio, lineup = as_audio(audio), gallery.lineup()
    model = lineup.model
    if model.calibration is None:
        raise ModelError(f"{model.name}: not calibrated, so it cannot tell voices apart; run samevoice adapt")
    voices = SpeakerClustering(lineup, false_accept)
    spoken = [
        part
        for passage in track(passages(audio), "Listening", None)
        for segment in segments(passage, model, voices)
        for part in _between_pauses(passage, segment)
    ]
    voices.close()
    return Timeline(audio.name, _joined(_named(spoken)), audio.channel)


def _between_pauses(passage: Passage, segment: SpeakerSegment) -> Iterator[_Spoken]:
    times = passage.speech.marks["time"][passage.frames[slice(*segment.span)].ravel()]
    for start, end in regions_of([times], _PAUSE_SECONDS):
        yield _Spoken(start, end, segment.voice, segment.language)


def _named(spoken: Sequence[_Spoken]) -> Iterator[Turn]:
    voices = list(dict.fromkeys(part.voice.final() for part in spoken))
    taken = {voice.name for voice in voices}
    labels = (label for number in count(1) if (label := f"Stranger {number}") not in taken)
    names = {voice: voice.name or next(labels) for voice in voices}
    for start, end, cluster, language in spoken:
        voice = cluster.final()
        yield Turn(start, end, names[voice], voice.name is not None, language, voice.llr)


def _joined(turns: Iterable[Turn]) -> list[Turn]:
    """Mend turns that the end of a passage cut, or that passed between two voices with one name."""
    joined: list[Turn] = []
    for turn in turns:
        last = joined[-1] if joined else None
        if (
            last
            and (last.speaker, last.language) == (turn.speaker, turn.language)
            and turn.start - last.end <= _PAUSE_SECONDS
        ):
            joined[-1] = replace(last, end=turn.end)
        else:
            joined.append(turn)
    return joined
