"""One row of a corpus."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from samevoice.audio import Audio, Speech, read_speech
from samevoice.audio.channels import degrade
from samevoice.cache import digest
from samevoice.errors import AudioError


@dataclass(frozen=True)
class Recording:
    path: Path
    speaker: str | None = None
    language: str | None = None
    role: str | None = None  # "enrol", "dev" or "test"
    session: str | None = None
    text: str | None = None
    start: float = 0.0
    end: float | None = None
    channel: int | None = None
    condition: str = "clean"  # a simulated channel from `audio.channels`, for augmentation
    label: str | None = None  # a note that a gallery keeps with it

    @property
    def audio(self) -> Audio:
        return Audio(self.path, start=self.start, end=self.end, channel=self.channel)

    def speech(self) -> Speech:
        return degrade(read_speech(self.audio), self.condition)

    @cached_property
    def digest(self) -> str:
        """Names the sound, wherever the file lies."""
        try:
            with self.path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
        except OSError as error:
            raise AudioError(str(self.path), str(error.strerror).lower()) from None
        return digest(content, self.start, self.end, self.channel, self.condition)


def corpus_digest(recordings: Iterable[Recording]) -> str:
    """Names the sound and the labels of a corpus."""
    return digest(*((one.digest, one.speaker, one.language, one.session, one.text) for one in recordings))
