"""The service's answers, as OpenAPI describes them. They are what the commands print with --json."""

from typing import Literal

from pydantic import BaseModel, Field


class Error(BaseModel):
    error: str = Field(description="What is at fault, and why.")
    cause: str | None = Field(None, description="The same without its advice on options, if it has any.")
    forcible: bool | None = Field(None, description="With `cause`: whether `force` would get past it.")


class Token(BaseModel):
    scopes: list[str]


class Speaker(BaseModel):
    speaker: str
    recordings: int
    speech_seconds: float
    languages: list[str]


class RecordingAnswer(BaseModel):
    path: str = Field(description="The name of the uploaded file.")
    language: str | None = Field(description="Null when unsure.")
    speech_seconds: float
    warning: str | None = Field(description="Such as that another voice was left out.")


class Enrolment(RecordingAnswer):
    speaker: str
    added: bool = Field(description="False if the speaker already had this audio.")
    recording: int = Field(description="Its id.")
    duration: float = Field(description="Seconds in the recording, speech or not.")


class Recording(BaseModel):
    id: int = Field(description="It never changes, and is never given to another recording.")
    speaker: str
    date: str | None = Field(description="When it was enrolled, in ISO 8601; null if in format 1.")
    label: str | None
    language: str | None
    speech_seconds: float
    source: str | None = Field(description="The SHA-256 of the audio that it came from.")


class OddRecording(BaseModel):
    finding: Literal["odd recording"]
    recording: int
    speaker: str
    llr: float | None = Field(description="Against the speaker's others; null if it holds no speech.")
    sounds_like: str | None = Field(description="Somebody else who is enrolled.")


class SamePerson(BaseModel):
    finding: Literal["same person"]
    speakers: list[str]
    llr: float


class Candidate(BaseModel):
    speaker: str
    llr: float | None = Field(
        description="The natural-log likelihood ratio; null from an uncalibrated model."
    )
    similarity: float | None = Field(None, description="A cosine, given only by an uncalibrated model.")


class Decision(RecordingAnswer):
    threshold: float | None = Field(description="What `llr` has to exceed.")


class Identification(Decision):
    speaker: str | None = Field(description="Null for a stranger.")
    candidates: list[Candidate] = Field(description="Best first.")


class Verification(Decision, Candidate):
    accepted: bool


class Turn(BaseModel):
    start: float = Field(description="Seconds into the recording.")
    end: float
    speaker: str = Field(description='An enrolled name, or a label such as "Stranger 1".')
    enrolled: bool
    language: str | None = Field(description="Null when unsure.")
    llr: float | None = Field(description="The evidence for the name; null for a stranger.")
    channel: int | None = Field(None, description="Only with by_channel.")


class Timeline(BaseModel):
    path: str
    turns: list[Turn]


class SpeechRegions(BaseModel):
    path: str
    speech: list[tuple[float, float]] = Field(description="Starts and ends, in seconds.")
    overlap: list[tuple[float, float]] = Field(description="Where two or more people speak at once.")
