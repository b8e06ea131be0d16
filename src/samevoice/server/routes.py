"""The routes that take audio. Each parses, calls the gallery on a thread, and sends what it answers."""

from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Form, Response
from fastapi.responses import JSONResponse, PlainTextResponse

from samevoice import conversation
from samevoice.audio.regions import SpeechRegions, find_speech
from samevoice.server import forms, schemas
from samevoice.server.forms import MULTIPART, STRICT
from samevoice.server.routers import Context, any_token, enrolling, identifying
from samevoice.server.tokens import ADMINISTER, require

_OR_RTTM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/plain": {}}}}


@any_token.get("/token", response_model=schemas.Token)
async def token(context: Context) -> Any:
    """What the caller's token allows."""
    return {"scopes": sorted(context.scopes)}


@enrolling.post(
    "/speakers", response_model=list[schemas.Enrolment], dependencies=[Depends(forms.Strict(repeated="file"))]
)
async def enroll(context: Context, form: Annotated[forms.Enroll, Form(media_type=MULTIPART)]) -> Response:
    """Add recordings to a speaker, new or not: all of them, or none."""
    if form.force:
        require(ADMINISTER, context.scopes)  # or anybody at a kiosk could add their voice to another's name

    def work() -> Any:
        recordings = [form.audio(one, context.pool.limits) for one in form.file]
        enrolments = context.gallery.enroll(
            form.speaker, *recordings, language=form.language, label=form.label, force=form.force
        )
        return [one.to_json() for one in enrolments]

    return await context.answer(work)


@identifying.post("/identify", response_model=schemas.Identification, dependencies=STRICT)
async def identify(context: Context, form: Annotated[forms.Identify, Form(media_type=MULTIPART)]) -> Response:
    """Name the speaker of a recording, or nobody."""

    def work() -> Any:
        found = context.gallery.identify(context.audio(form), top=form.top, false_accept=form.false_accept)
        context.metrics.decided("identify", bool(found))
        return found.to_json()

    return await context.answer(work)


@identifying.post("/verify", response_model=schemas.Verification, dependencies=STRICT)
async def verify(context: Context, form: Annotated[forms.Verify, Form(media_type=MULTIPART)]) -> Response:
    """Decide whether a recording is of one named speaker."""

    def work() -> Any:
        found = context.gallery.verify(form.speaker, context.audio(form), false_accept=form.false_accept)
        context.metrics.decided("verify", bool(found))
        return found.to_json()

    return await context.answer(work)


@identifying.post("/timeline", response_model=schemas.Timeline, responses=_OR_RTTM, dependencies=STRICT)
async def timeline(context: Context, form: Annotated[forms.Timeline, Form(media_type=MULTIPART)]) -> Response:
    """Say who spoke when in a long recording, and in which language."""
    options = form.model_dump(include={"false_accept", "speakers", "by_channel"})
    find = partial(conversation.timeline, context.gallery, context.audio(form), **options)
    return await context.pool.run(lambda: _as(form.format, find()))


@identifying.post("/speech", response_model=schemas.SpeechRegions, responses=_OR_RTTM, dependencies=STRICT)
async def speech(context: Context, form: Annotated[forms.Speech, Form(media_type=MULTIPART)]) -> Response:
    """Say where the speech is in a recording."""
    return await context.pool.run(lambda: _as(form.format, find_speech(context.audio(form))))


def _as(format: str, times: conversation.Timeline | SpeechRegions) -> Response:
    return PlainTextResponse(times.rttm()) if format == "rttm" else JSONResponse(times.to_json())
