"""Takes a recording through the stages, passage by passage.

    segmentation → embedding → clustering → resegmentation → naming

From clustering on, they pass an activity matrix: (cells, voices), true where a voice speaks.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from samevoice.arrays import Array
from samevoice.audio import Audio, Source, Speech, as_audio, stream_speech
from samevoice.audio.regions import regions_of
from samevoice.conversation import channels
from samevoice.conversation.clustering import SpeakerCount, draft_voices, merged, touches_of
from samevoice.conversation.drafts import drafts
from samevoice.conversation.embedding import Embedder
from samevoice.conversation.languages import frame_languages
from samevoice.conversation.naming import Naming, Remark, remarks_among, stranger_labels
from samevoice.conversation.passages import passages
from samevoice.conversation.resegmentation import main_speakers, with_second_speakers
from samevoice.conversation.segmentation import segment
from samevoice.conversation.settings import CELL
from samevoice.conversation.strangers import former_labels
from samevoice.conversation.turns import Timeline, Turn
from samevoice.conversation.voices import Voice, clean_runs
from samevoice.errors import AudioError, SamevoiceError
from samevoice.gallery import Gallery
from samevoice.learning.viterbi import spans_of
from samevoice.models.decision import FALSE_ACCEPT
from samevoice.models.loading import ModelLike
from samevoice.progress import track as progress

MAX_SPEAKERS = 48

Speakers = int | str | tuple[int | None, int | None] | None


class _Spoken(NamedTuple):
    start: float
    end: float
    voice: Voice
    language: str | None
    second: bool  # whether it is beside somebody else's speech, so that its language is unknown
    channel: int | None = None


def timeline(
    gallery: Gallery | None,
    audio: Source | Audio,
    *,
    false_accept: float = FALSE_ACCEPT,
    speakers: Speakers = None,
    by_channel: bool = False,
    model: ModelLike = None,
) -> Timeline:
    """Who spoke when, and in which language. With no gallery, everybody is a stranger to `model`.

    `false_accept` is the share of strangers who may get a name. `speakers` is their number, or a range
    such as (2, 4) or "2-4". `by_channel` follows each channel on its own, with `speakers` on each.
    """
    audio, wanted, naming = as_audio(audio), speaker_count(speakers), Naming(gallery, model, false_accept)
    embedder = Embedder.of(naming.lineup.model)
    mixed: dict[int | None, Iterator[Speech]] = {None: (stretch for _, stretch in stream_speech(audio))}
    spoken = [
        part._replace(channel=channel)
        for channel, stretches in (channels.by_channel(audio) if by_channel else mixed).items()
        for part in _diarised(stretches, embedder, wanted, naming)
    ]
    if not spoken:
        raise AudioError(audio.name, "no speech found")
    spoken.sort(key=lambda part: (part.start, part.second))
    voices = list(dict.fromkeys(part.voice.final() for part in spoken))
    taken = {voice.name for voice in voices if voice.name}
    if gallery is not None and not all(voice.name for voice in voices):
        taken |= former_labels(gallery, taken, audio.name)
    labels = stranger_labels(taken)
    names = {voice: voice.name or next(labels) for voice in voices}
    return Timeline(audio.name, _turns(spoken, names, embedder.settings.pause_seconds), audio.channel)


def speaker_count(speakers: Speakers) -> SpeakerCount:
    if isinstance(speakers, str):
        if not (parts := re.fullmatch(r"(?=.*\d)(\d{,9})(-(\d{,9}))?", speakers.strip())):
            raise SamevoiceError(f"speakers: give a number, or a range such as 2-4, and not {speakers!r}")
        first, last = parts[1], parts[3] if parts[2] else parts[1]
        speakers = int(first) if first else None, int(last) if last else None
    fewest, most = speakers if isinstance(speakers, tuple | list) else (speakers, speakers)
    if not 1 <= (1 if fewest is None else fewest) <= (MAX_SPEAKERS if most is None else most) <= MAX_SPEAKERS:
        raise SamevoiceError(
            f"the number of speakers must be from 1 to {MAX_SPEAKERS}, with the fewest first"
        )
    return SpeakerCount(fewest or 1, most or np.inf)


def _diarised(
    stretches: Iterable[Speech], embedder: Embedder, wanted: SpeakerCount, naming: Naming
) -> Iterator[_Spoken]:
    """The voices have their names once this is exhausted."""
    settings, voices, remarks = embedder.settings, list[Voice](), list[Remark]()

    def close(leaving: Sequence[Voice]) -> None:
        naming.ask(leaving)
        naming.decide(leaving, settings, distinct=len(voices) <= wanted.fewest)
        if wanted == SpeakerCount():
            remarks.extend(remarks_among(leaving, voices, settings))
        for voice in leaving:
            voice.speech = []

    for passage in progress(passages(stretches, settings.passage_seconds), "Listening", None):
        voices.sort(key=lambda voice: -voice.stats.seconds)
        close(voices[settings.most_voices :])
        del voices[settings.most_voices :]

        cells = segment(passage)
        track = embedder.track(cells)
        draft = drafts(cells, track, settings, wanted.fewest)
        new = draft_voices(draft, cells, track, embedder, naming.lineup)
        voices = merged(voices + new, touches_of(draft, cells), wanted, settings)

        main = main_speakers(cells, track, [voice.stats for voice in voices], settings)
        present, main = (
            [voices[index] for index in np.flatnonzero(main.any(axis=0))],
            main[:, main.any(axis=0)],
        )
        activity = with_second_speakers(main, cells, track, settings)

        languages = frame_languages(main, cells, track, embedder)
        for voice, leads, speaks in zip(present, main.T, activity.T, strict=True):
            alone = leads & (activity.sum(axis=1) == 1)
            voice.keep(clean_runs(alone, cells, embedder, settings.naming_seconds), settings.naming_seconds)
            yield from _parts(cells.speech, voice, leads, languages, second=False)
            yield from _parts(cells.speech, voice, speaks & ~leads, np.zeros_like(languages), second=True)
    close(voices)
    for remark in remarks:
        remark.settle(settings)


def _parts(speech: Speech, voice: Voice, own: Array, languages: Array, *, second: bool) -> Iterator[_Spoken]:
    """The unbroken runs of speech in a mask over the cells."""
    frames = own.repeat(CELL) & speech.active
    times, languages = speech.marks["time"][frames], languages[frames]
    for first, last in spans_of(languages) if frames.any() else ():
        for start, end in regions_of([times[first:last]]):
            yield _Spoken(start, end, voice, str(languages[first]) or None, second)


def _turns(spoken: Sequence[_Spoken], names: dict[Voice, str], pause: float) -> list[Turn]:
    """Join each speaker's runs across pauses, but not across what somebody else said in them."""
    turns: list[Turn] = []
    latest: dict[
        tuple[str, int | None], tuple[int, bool]
    ] = {}  # each speaker's turn, and if it is a second's
    reached: dict[int | None, float] = {}  # how far the speech of each channel has come
    for start, end, cluster, language, second, channel in spoken:
        voice = cluster.final()
        key = names[voice], channel
        index, was_second = latest.get(key, (None, False))
        last = None if index is None else turns[index]
        if (
            index is not None
            and last
            and (start <= last.end or (start - last.end <= pause and reached[channel] <= last.end))
            and (second or was_second or language == last.language)
        ):
            turns[index] = replace(last, end=end, language=last.language if second else language)
            latest[key] = index, second and was_second
        else:
            latest[key] = len(turns), second
            llr = None if voice.name is None else voice.llr
            turns.append(Turn(start, end, key[0], voice.name is not None, language, llr, channel))
        reached[channel] = max(reached.get(channel, 0), end)
    return turns
