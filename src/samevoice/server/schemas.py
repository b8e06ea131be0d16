"""The service's answers, as OpenAPI describes them. They are what the commands print with --json."""

from pydantic import BaseModel, Field


class Error(BaseModel):
    error: str = Field(description="What is at fault, and why.")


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
    added: bool = Field(description="False if the speaker already had this very speech.")
    duration: float = Field(description="Seconds in the recording, speech or not.")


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


class Timeline(BaseModel):
    path: str
    turns: list[Turn]


class SpeechRegions(BaseModel):
    path: str
    speech: list[tuple[float, float]] = Field(description="Starts and ends, in seconds.")
    overlap: list[tuple[float, float]] = Field(description="Where two or more people speak at once.")
