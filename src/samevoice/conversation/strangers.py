"""From stranger to member: enrols a timeline's stranger from the speech that is theirs alone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from samevoice.arrays import Array
from samevoice.audio import Audio, Source, Speech, as_audio, stream_speech
from samevoice.audio.masks import dilated, runs
from samevoice.audio.speech import FRAMES_PER_SECOND
from samevoice.conversation.turns import Timeline, Turn
from samevoice.errors import AudioError
from samevoice.gallery import Enrolment, Gallery

MOST_SECONDS = 60
_MARGIN = 0.3  # seconds kept clear of another's turn, and of overlap
_LEAST_RUN = 0.8  # seconds; a shorter remark is the likeliest to have gone to the wrong voice


def enroll_stranger(
    gallery: Gallery,
    audio: Source | Audio,
    timeline: Timeline,
    label: str,
    name: str,
    *,
    language: str | None = None,
    force: bool = False,
) -> Enrolment:
    """Enrol the stranger whom `timeline`, made from `audio`, calls `label`. `name` need not be new."""
    audio = as_audio(audio)
    speech = replace(clean_speech(audio, timeline, label), name=f"{label} in {audio.name}")
    note = f"{label} in {_file_name(audio.name)}"
    return gallery.enroll(name, speech, language=language, label=note, force=force)[0]


def former_labels(gallery: Gallery, names: Iterable[str], path: str) -> set[str]:
    """Those under which these members were enrolled from this file. No other stranger may inherit one."""
    note = re.compile(rf"(Stranger \d+) in {re.escape(_file_name(path))}")
    notes = (one.label or "" for name in names for one in gallery.recordings(name))
    return {found[1] for found in map(note.fullmatch, notes) if found}


def check_stranger(timeline: Timeline, label: str) -> list[Turn]:
    """The stranger's turns."""
    if own := [turn for turn in timeline.turns if turn.speaker == label and not turn.enrolled]:
        return own
    strangers = ", ".join(dict.fromkeys(turn.speaker for turn in timeline.turns if not turn.enrolled))
    raise AudioError(
        timeline.path, f"has no stranger called {label!r}; its strangers are: {strangers or 'none'}"
    )


def clean_speech(audio: Audio, timeline: Timeline, label: str) -> Speech:
    """A stranger's longest runs of speech that are well clear of everybody else."""
    own = check_stranger(timeline, label)
    others = [turn for turn in timeline.turns if turn.speaker != label and turn.channel == own[0].channel]
    kept: list[Speech] = []
    for run in _runs(replace(audio, channel=own[0].channel or audio.channel), own, others):
        kept = sorted([*kept, run], key=lambda one: -one.seconds)
        while sum(one.seconds for one in kept[:-1]) >= MOST_SECONDS:
            kept.pop()
    if not kept:
        raise AudioError(audio.name, f"{label} never speaks alone for long enough to be enrolled")
    return Speech.join(sorted(kept, key=lambda one: float(one.marks["time"][0])))


def _runs(audio: Audio, own: Sequence[Turn], others: Sequence[Turn]) -> Iterator[Speech]:
    reach = round(_MARGIN * FRAMES_PER_SECOND)
    spans = [np.array([(turn.start, turn.end) for turn in turns]).reshape(-1, 2) for turns in (own, others)]
    for _, stretch in stream_speech(audio):
        times = stretch.marks["time"]
        clean = _within(times, spans[0], _MARGIN / 2) & ~_within(times, spans[1], _MARGIN)
        for first, last in runs(clean & ~dilated(stretch.marks["overlap"], reach, reach)):
            run = stretch.cut(first / FRAMES_PER_SECOND, last / FRAMES_PER_SECOND)
            if run.seconds >= _LEAST_RUN:
                yield run


def _within(times: Array, spans: Array, margin: float) -> Array:
    """Whether each time is near a span: more of them have started than have ended."""
    started = np.searchsorted(np.sort(spans[:, 0]) - margin, times, "right")
    return np.asarray(started > np.searchsorted(np.sort(spans[:, 1]) + margin, times, "right"))


def _file_name(path: str) -> str:
    """As much of it as a label can hold."""
    return "".join(filter(str.isprintable, PurePath(path).name))[:200].strip()
