"""What a gallery answers. `to_json` is the form that the command prints and the service sends."""

import math
from dataclasses import dataclass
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
    added: bool  # false if the speaker already had this very speech
    language: str | None
    speech_seconds: float
    duration: float
    warning: str | None = None

    def to_json(self) -> Json:
        return {
            "path": self.path,
            "speaker": self.speaker,
            "added": self.added,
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


def _finite(threshold: float) -> float | None:
    return round(threshold, 4) if math.isfinite(threshold) else None
