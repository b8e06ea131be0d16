"""What a gallery answers. `to_json` is the form that the command prints and the service sends."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from samevoice.models.decision import accepted

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Candidate:
    speaker: str
    score: float
    calibrated: bool  # false only for an ONNX encoder that has not been adapted

    @property
    def llr(self) -> float | None:
        """The natural-log likelihood ratio, if the model gives one."""
        return self.score if self.calibrated else None

    def to_json(self) -> Json:
        if self.calibrated:
            return {"speaker": self.speaker, "llr": round(self.score, 4)}
        return {"speaker": self.speaker, "llr": None, "similarity": round(self.score, 4)}


@dataclass(frozen=True)
class Identification:
    path: str
    speaker: str | None  # None for a stranger
    language: str | None  # None when unsure
    speech_seconds: float
    candidates: list[Candidate]  # best first
    threshold: float
    warning: str | None = None

    def __bool__(self) -> bool:
        """False for a stranger, as a `Verification` is when it fails."""
        return self.speaker is not None

    def to_json(self) -> Json:
        return {
            "path": self.path,
            "speaker": self.speaker,
            "language": self.language,
            "speech_seconds": round(self.speech_seconds, 2),
            "candidates": [candidate.to_json() for candidate in self.candidates],
            "threshold": _finite(self.threshold),
            "warning": self.warning,
        }


@dataclass(frozen=True)
class Verification:
    path: str
    claim: Candidate
    language: str | None
    speech_seconds: float
    threshold: float
    warning: str | None = None

    @property
    def accepted(self) -> bool:
        return bool(accepted(self.claim.score, self.threshold))

    def __bool__(self) -> bool:
        """Otherwise `if gallery.verify(...)` would let everybody in."""
        return self.accepted

    def to_json(self) -> Json:
        return {
            "path": self.path,
            "accepted": self.accepted,
            **self.claim.to_json(),
            "language": self.language,
            "speech_seconds": round(self.speech_seconds, 2),
            "threshold": _finite(self.threshold),
            "warning": self.warning,
        }


@dataclass(frozen=True)
class Enrolment:
    path: str
    speaker: str
    added: bool  # false if the speaker already had this audio
    language: str | None
    speech_seconds: float
    duration: float
    warning: str | None
    recording: int  # its id

    def to_json(self) -> Json:
        return {
            "path": self.path,
            "speaker": self.speaker,
            "added": self.added,
            "recording": self.recording,
            "language": self.language,
            "speech_seconds": round(self.speech_seconds, 2),
            "duration": round(self.duration, 2),
            "warning": self.warning,
        }


@dataclass(frozen=True)
class Speaker:
    name: str
    recordings: int
    speech_seconds: float
    languages: list[str]

    def to_json(self) -> Json:
        return {
            "speaker": self.name,
            "recordings": self.recordings,
            "speech_seconds": round(self.speech_seconds, 2),
            "languages": self.languages,
        }


@dataclass(frozen=True, slots=True)
class StoredRecording:
    id: int
    speaker: str
    language: str | None
    speech_seconds: float
    digest: str  # of the stored speech
    source: str | None  # the digest of the audio that it came from; this and the next are None from format 1
    date: datetime | None
    label: str | None

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "speaker": self.speaker,
            "date": self.date and self.date.isoformat(),
            "label": self.label,
            "language": self.language,
            "speech_seconds": round(self.speech_seconds, 2),
            "source": self.source,
        }


@dataclass(frozen=True)
class OddRecording:
    """A recording that is unlike its speaker's others."""

    recording: StoredRecording
    llr: float | None  # against those others; None if it holds no speech
    sounds_like: str | None  # somebody else who is enrolled

    def __str__(self) -> str:
        which = f"recording {self.recording.id} of {self.recording.speaker}"
        if self.llr is None:
            return f"{which} holds no speech"
        instead = f", and sounds like {self.sounds_like}" if self.sounds_like else ""
        return f"{which} is unlike their other recordings (LLR {self.llr:.1f}){instead}"

    def to_json(self) -> Json:
        return {
            "finding": "odd recording",
            "recording": self.recording.id,
            "speaker": self.recording.speaker,
            "llr": self.llr and round(self.llr, 4),
            "sounds_like": self.sounds_like,
        }


@dataclass(frozen=True)
class SamePerson:
    """Two names that probably belong to one person."""

    speakers: tuple[str, str]
    llr: float

    def __str__(self) -> str:
        return f"{' and '.join(self.speakers)} are probably one person (LLR {self.llr:.1f})"

    def to_json(self) -> Json:
        return {"finding": "same person", "speakers": list(self.speakers), "llr": round(self.llr, 4)}


def _finite(threshold: float) -> float | None:
    return round(threshold, 4) if math.isfinite(threshold) else None
