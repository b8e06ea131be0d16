"""The fields that each route takes. They are the commands' options, and any other field is refused."""

from types import SimpleNamespace
from typing import Annotated, Any, BinaryIO, Literal, cast

from fastapi import Depends, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.exceptions import HTTPException

from samevoice.audio import Audio
from samevoice.models.decision import FALSE_ACCEPT, TOP
from samevoice.server.limits import MAX_FILES, Limits

MULTIPART = "multipart/form-data"
Name = Annotated[str, Field(description="The speaker's name.")]


class Reading(BaseModel):
    """How to read each recording. The fields are those of `Audio`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    channel: int | None = Field(None, ge=1, description="Use only this channel, counted from 1.")
    start: float = Field(0, ge=0, description="Start at this second of each recording.")
    end: float | None = Field(None, ge=0, description="Stop at this second of each recording.")
    track: int | None = Field(None, ge=1, description="Use this audio track, counted from 1.")
    rate: int | None = Field(None, ge=1, description="The sample rate of files with no header.")
    coding: str | None = Field(None, description="The coding of files with no header, such as mulaw.")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: Any) -> Any:
        """A browser sends an input that was left empty."""
        return (
            {name: one for name, one in fields.items() if one != ""} if isinstance(fields, dict) else fields
        )

    def audio(self, upload: UploadFile, limits: Limits) -> Audio:
        # Under its own name: that goes into messages, and its suffix marks formats that have no header.
        file, name = upload.file, upload.filename or "upload"
        named = SimpleNamespace(
            name=name, read=file.read, seek=file.seek, tell=file.tell, seekable=file.seekable
        )
        reading = self.model_dump(include=set(Reading.model_fields))
        return Audio(cast(BinaryIO, named), max_seconds=60 * limits.minutes, **reading)


class Enroll(Reading):
    speaker: Name
    file: list[UploadFile] = Field(min_length=1, max_length=MAX_FILES, description="One or more recordings.")
    language: str | None = Field(None, description="Such as es, spa or Spanish.")
    label: str | None = Field(None, description="A note to keep with each recording.")
    force: bool = Field(False, description="Take what would be refused. Needs the scope administer.")


class Upload(Reading):
    file: UploadFile = Field(description="Audio or video in any common format.")


class Speech(Upload):
    format: Literal["json", "rttm"] = "json"


class Query(Upload):
    false_accept: float = Field(
        FALSE_ACCEPT, gt=0, lt=1, description="The share of strangers that may be accepted."
    )


class Identify(Query):
    top: int = Field(TOP, ge=1, description="How many candidates to rank.")


class Verify(Query):
    speaker: Name


class Timeline(Query):
    speakers: str | None = Field(None, description="How many people speak: 2, or 2-4, or 3-, or -5.")
    by_channel: bool = Field(False, description="Follow each channel on its own, as for a call.")
    format: Literal["json", "rttm"] = "json"


class _Change(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Relabel(_Change):
    label: str | None = Field(None, description="An empty one clears it.")
    language: str | None = Field(None, description="An empty one clears it.")
    speaker: str | None = Field(None, description="Move the recording to this name, new or not.")


class Rename(_Change):
    speaker: Name
    name: str = Field(description="The new name, which nobody may have.")


class Merge(_Change):
    speaker: str = Field(description="The name that stays.")
    other: list[str] = Field(min_length=1, description="One or more other names of the same person.")


class Strict:
    """A dependency that refuses what FastAPI would pass over: fields that are repeated or misplaced."""

    def __init__(self, *, query: str | None = None, repeated: str | None = None) -> None:
        self._query, self._repeated = query, repeated

    async def __call__(self, request: Request) -> None:
        form = await request.form()
        strays = [name for name in request.query_params if name != self._query]
        if strays:
            raise HTTPException(422, f"{strays[0]}: this route does not take that in the query")
        if form and request.method not in ("POST", "PATCH"):
            raise HTTPException(422, f"{next(iter(form))}: this route takes no form")
        for fields in form, request.query_params:
            for name in fields:
                if name != self._repeated and len(fields.getlist(name)) > 1:
                    raise HTTPException(422, f"{name}: is given more than once")


STRICT = [Depends(Strict())]
