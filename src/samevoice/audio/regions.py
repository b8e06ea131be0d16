"""Where the speech is in a recording."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.gateway import as_audio, stream_speech
from samevoice.audio.source import Audio, Source
from samevoice.audio.speech import FRAMES_PER_SECOND
from samevoice.rttm import rttm

Region = tuple[float, float]  # a start and an end, in seconds of the recording


@dataclass(frozen=True)
class SpeechRegions:
    path: str
    speech: list[Region]
    overlap: list[Region]  # within the speech: two or more people at once
    channel: int | None = None  # None where the channels were mixed

    def to_json(self) -> dict[str, Any]:
        return {"path": self.path, "speech": [*map(list, self.speech)], "overlap": [*map(list, self.overlap)]}

    def rttm(self) -> str:
        return rttm(self.path, self.channel, [(*region, "speech") for region in self.speech])


def find_speech(audio: Source | Audio) -> SpeechRegions:
    """The times of the speech in a recording. There may be none."""
    audio = as_audio(audio)
    speech, overlap = [], []
    for _, stretch in stream_speech(audio):
        speech.append(stretch.marks["time"][stretch.active])
        overlap.append(stretch.marks["time"][stretch.marks["overlap"]])
    return SpeechRegions(audio.name, regions_of(speech), regions_of(overlap), audio.channel)


def regions_of(parts: Iterable[Array], pause: float = 0) -> list[Region]:
    """Join the rising times of frames into regions, across gaps of up to `pause` seconds."""
    times = np.concatenate([np.zeros(0), *parts])
    runs = np.split(times, 1 + np.flatnonzero(np.diff(times) > pause + 1.5 / FRAMES_PER_SECOND))
    return [
        (round(run.item(0), 2), round(run.item(-1) + 1 / FRAMES_PER_SECOND, 2)) for run in runs if len(run)
    ]


def describe(regions: Iterable[Region]) -> str:
    return ", ".join(f"{start:.1f}-{end:.1f}" for start, end in regions) + " s"
