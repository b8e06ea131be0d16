"""The routes under /v1. Each parses, calls the gallery on a thread, and sends what it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from starlette.convertors import PathConvertor, register_url_convertor

from samevoice import conversation
from samevoice.audio import Audio
from samevoice.audio.regions import SpeechRegions, find_speech
from samevoice.gallery import Gallery
from samevoice.server import forms, schemas
from samevoice.server.worker_pool import WorkerPool

_REFUSALS = {
    401: "The token is missing or wrong.",
    404: "No such speaker, or no gallery yet.",
    408: "The upload stalled, or was too slow for a busy server.",
    413: "The upload is too large.",
    422: "A recording or a field cannot be used.",
    503: "The server is busy, or its storage is unavailable.",
}

# The middleware has checked the token by now; the dependency is what puts it in the OpenAPI description.
router = APIRouter(
    prefix="/v1",
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={status: {"model": schemas.Error, "description": text} for status, text in _REFUSALS.items()},
    generate_unique_id_function=lambda route: route.name,
)


class _AnyName(PathConvertor):
    regex = "(?s:.*)"  # Starlette's own stops at a newline


register_url_convertor("samevoice_name", _AnyName())


@dataclass(frozen=True)
class _Context:
    gallery: Gallery
    pool: WorkerPool

    def audio(self, form: forms.Upload) -> Audio:
        return form.audio(form.file, self.pool.limits)

    async def answer(self, work: Callable[[], Any]) -> Response:
        """Do the work off the event loop, and encode the answer there too: it may list every speaker."""
        return await self.pool.run(lambda: JSONResponse(work()))


async def _context(request: Request) -> _Context:
    return _Context(request.app.state.gallery, request.state.pool)


Context = Annotated[_Context, Depends(_context)]
_MULTIPART = "multipart/form-data"
_OR_RTTM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/plain": {}}}}
_STRICT = [Depends(forms.Strict())]


@router.get("/speakers", response_model=list[schemas.Speaker])
async def list_speakers(context: Context) -> Response:
    """Everybody who is enrolled."""
    gallery = context.gallery
    return await context.answer(
        lambda: [one.to_json() for one in gallery.speakers()] if gallery.exists() else []
    )


@router.post(
    "/speakers", response_model=list[schemas.Enrolment], dependencies=[Depends(forms.Strict(repeated="file"))]
)
async def enroll(context: Context, form: Annotated[forms.Enroll, Form(media_type=_MULTIPART)]) -> Response:
    """Add recordings to a speaker, new or not: all of them, or none."""

    def work() -> Any:
        recordings = [form.audio(one, context.pool.limits) for one in form.file]
        enrolments = context.gallery.enroll(
            form.speaker, *recordings, language=form.language, force=form.force
        )
        return [one.to_json() for one in enrolments]

    return await context.answer(work)


# Browsers rewrite some paths, such as "..", so the name may also come in the query.
@router.delete(
    "/speakers",
    status_code=204,
    operation_id="remove_by_query",
    dependencies=[Depends(forms.Strict(query="speaker"))],
)
@router.delete("/speakers/{speaker:samevoice_name}", status_code=204, dependencies=_STRICT)
async def remove(context: Context, speaker: str) -> None:
    """Erase a speaker and their recordings."""
    await context.pool.run(lambda: context.gallery.remove(speaker))


@router.post("/identify", response_model=schemas.Identification, dependencies=_STRICT)
async def identify(
    context: Context, form: Annotated[forms.Identify, Form(media_type=_MULTIPART)]
) -> Response:
    """Name the speaker of a recording, or nobody."""
    audio = context.audio(form)
    return await context.answer(
        lambda: context.gallery.identify(audio, top=form.top, false_accept=form.false_accept).to_json()
    )


@router.post("/verify", response_model=schemas.Verification, dependencies=_STRICT)
async def verify(context: Context, form: Annotated[forms.Verify, Form(media_type=_MULTIPART)]) -> Response:
    """Decide whether a recording is of one named speaker."""
    audio = context.audio(form)
    return await context.answer(
        lambda: context.gallery.verify(form.speaker, audio, false_accept=form.false_accept).to_json()
    )


@router.post("/timeline", response_model=schemas.Timeline, responses=_OR_RTTM, dependencies=_STRICT)
async def timeline(
    context: Context, form: Annotated[forms.Timeline, Form(media_type=_MULTIPART)]
) -> Response:
    """Say who spoke when in a long recording, and in which language."""
    find = partial(
        conversation.timeline, context.gallery, context.audio(form), false_accept=form.false_accept
    )
    return await context.pool.run(lambda: _as(form.format, find()))


@router.post("/speech", response_model=schemas.SpeechRegions, responses=_OR_RTTM, dependencies=_STRICT)
async def speech(context: Context, form: Annotated[forms.Speech, Form(media_type=_MULTIPART)]) -> Response:
    """Say where the speech is in a recording."""
    return await context.pool.run(lambda: _as(form.format, find_speech(context.audio(form))))


def _as(format: str, times: conversation.Timeline | SpeechRegions) -> Response:
    return PlainTextResponse(times.rttm()) if format == "rttm" else JSONResponse(times.to_json())
