"""The routes under /v1. Each parses, calls the gallery on a thread, and sends what it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Annotated, Any, BinaryIO, Literal, cast

from fastapi import APIRouter, Depends, File, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer

from samevoice import conversation
from samevoice.audio import Audio
from samevoice.gallery import Gallery
from samevoice.gallery.lineup import TOP
from samevoice.models.model import FALSE_ACCEPT
from samevoice.server import schemas
from samevoice.server.lane import Lane
from samevoice.server.limits import MAX_FILES

_REFUSALS = {
    401: "The token is missing or wrong.",
    404: "No such speaker, or no gallery yet.",
    413: "The upload is too large.",
    422: "A recording or a field cannot be used.",
    503: "The server is busy, or its storage is unavailable.",
}

# The gate has checked the token by now; the dependency is what puts it in the OpenAPI description.
router = APIRouter(
    prefix="/v1",
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={status: {"model": schemas.Error, "description": text} for status, text in _REFUSALS.items()},
    generate_unique_id_function=lambda route: route.name,
)


@dataclass(frozen=True)
class _Context:
    gallery: Gallery
    lane: Lane

    def audio(self, upload: UploadFile, channel: int | None) -> Audio:
        # Under its own name: that goes into messages, and its suffix marks formats that have no header.
        file, name = upload.file, upload.filename or "upload"
        named = SimpleNamespace(
            name=name, read=file.read, seek=file.seek, tell=file.tell, seekable=file.seekable
        )
        return Audio(cast(BinaryIO, named), channel=channel, max_seconds=60 * self.lane.limits.minutes)

    async def answer(self, work: Callable[[], Any]) -> Response:
        """Do the work off the event loop, and encode the answer there too: it may list every speaker."""
        return await self.lane.run(lambda: JSONResponse(work()))


async def _context(request: Request) -> _Context:
    return _Context(request.app.state.gallery, request.state.lane)


Context = Annotated[_Context, Depends(_context)]
Recording = Annotated[UploadFile, File(description="Audio or video in any common format.")]
Name = Annotated[str, Form(description="The speaker's name.")]
Channel = Annotated[int | None, Form(ge=1, description="Use only this channel, counted from 1.")]
FalseAccept = Annotated[float, Form(gt=0, lt=1, description="The share of strangers that may be accepted.")]


@router.get("/speakers", response_model=list[schemas.Speaker])
async def list_speakers(context: Context) -> Response:
    """Everybody who is enrolled."""
    gallery = context.gallery
    return await context.answer(
        lambda: [one.to_json() for one in gallery.speakers()] if gallery.exists() else []
    )


@router.post("/speakers", response_model=list[schemas.Enrolment])
async def enroll(
    context: Context,
    speaker: Name,
    file: Annotated[list[UploadFile], File(max_length=MAX_FILES, description="One or more recordings.")],
    language: Annotated[str | None, Form(description="Such as es, spa or Spanish.")] = None,
    force: Annotated[bool, Form(description="Take a recording unlike the speaker's others.")] = False,
    channel: Channel = None,
) -> Response:
    """Add recordings to a speaker, new or not: all of them, or none."""

    def work() -> Any:
        recordings = [context.audio(one, channel) for one in file]
        enrolments = context.gallery.enroll(speaker, *recordings, language=language, force=force)
        return [one.to_json() for one in enrolments]

    return await context.answer(work)


# Browsers rewrite some paths, such as "..", so the name may also come in the query.
@router.delete("/speakers", status_code=204, operation_id="remove_by_query")
@router.delete("/speakers/{speaker:path}", status_code=204)
async def remove(context: Context, speaker: str) -> None:
    """Erase a speaker and their recordings."""
    await context.lane.run(lambda: context.gallery.remove(speaker))


@router.post("/identify", response_model=schemas.Identification)
async def identify(
    context: Context,
    file: Recording,
    top: Annotated[int, Form(ge=1, description="How many candidates to rank.")] = TOP,
    false_accept: FalseAccept = FALSE_ACCEPT,
    channel: Channel = None,
) -> Response:
    """Name the speaker of a recording, or nobody."""
    audio = context.audio(file, channel)
    return await context.answer(
        lambda: context.gallery.identify(audio, top=top, false_accept=false_accept).to_json()
    )


@router.post("/verify", response_model=schemas.Verification)
async def verify(
    context: Context,
    speaker: Name,
    file: Recording,
    false_accept: FalseAccept = FALSE_ACCEPT,
    channel: Channel = None,
) -> Response:
    """Decide whether a recording is of one named speaker."""
    audio = context.audio(file, channel)
    return await context.answer(
        lambda: context.gallery.verify(speaker, audio, false_accept=false_accept).to_json()
    )


@router.post("/timeline", response_model=schemas.Timeline, responses={200: {"content": {"text/plain": {}}}})
async def timeline(
    context: Context,
    file: Recording,
    format: Annotated[Literal["json", "rttm"], Form()] = "json",
    false_accept: FalseAccept = FALSE_ACCEPT,
    channel: Channel = None,
) -> Response:
    """Say who spoke when in a long recording, and in which language."""

    def work() -> Response:
        found = conversation.timeline(
            context.gallery, context.audio(file, channel), false_accept=false_accept
        )
        return PlainTextResponse(found.rttm()) if format == "rttm" else JSONResponse(found.to_json())

    return await context.lane.run(work)
