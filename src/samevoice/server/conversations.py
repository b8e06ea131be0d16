"""The routes that follow a live stream, and that enrol a timeline's stranger."""

import asyncio
import math
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import numpy as np
from fastapi import Form, Response, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, ConfigDict, Field, Json, ValidationError

from samevoice.audio import RATE
from samevoice.conversation import Timeline, Turn
from samevoice.conversation.live import LiveEvent, LiveTimeline
from samevoice.conversation.strangers import enroll_stranger
from samevoice.errors import SamevoiceError
from samevoice.gallery import NoGallery
from samevoice.models.decision import FALSE_ACCEPT
from samevoice.server import forms, limits, schemas
from samevoice.server.forms import MULTIPART, STRICT
from samevoice.server.refusals import log
from samevoice.server.routers import Context, enrolling, identifying

# A stream is open for hours, so streams have places and threads of their own. Only the number applies.
STREAMS = limits.Limits(megabytes=1, minutes=math.inf, requests=32)
_DONE, _REFUSED, _FAILED = 1000, 1008, 1011  # a WebSocket's closing codes


class _Stream(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rate: int = RATE
    false_accept: float = Field(FALSE_ACCEPT, ge=1e-12, lt=1)


class Stranger(forms.Upload):
    timeline: Json[schemas.Timeline] = Field(description="What /v1/timeline answered for this recording.")
    label: str = Field(description='The stranger in that timeline, such as "Stranger 2".')
    speaker: forms.Name
    language: str | None = Field(None, description="Such as es, spa or Spanish.")


@enrolling.post("/strangers", response_model=schemas.Enrolment, dependencies=STRICT)
async def enroll_a_stranger(
    context: Context, form: Annotated[Stranger, Form(media_type=MULTIPART)]
) -> Response:
    """Enrol a timeline's stranger, from the speech that is theirs alone."""
    audio = context.audio(form)
    found = Timeline(audio.name, [Turn(**turn.model_dump()) for turn in form.timeline.turns])
    enrol = partial(enroll_stranger, context.gallery, audio, found, form.label, form.speaker)
    return await context.answer(lambda: enrol(language=form.language).to_json())


@identifying.websocket("/live")
async def live(socket: WebSocket, context: Context) -> None:
    """Takes mono 16-bit little-endian samples, and sends each change of speaker. Any text ends the stream."""
    await socket.accept()
    with suppress(WebSocketDisconnect, TimeoutError):
        code, cause = await _outcome(socket, context)
        async with asyncio.timeout(limits.SILENT_SECONDS):
            if cause:
                await socket.send_json({"error": cause})
            await socket.close(code)


async def _outcome(socket: WebSocket, context: Context) -> tuple[int, str | None]:
    """A closing code, and the cause if the stream did not come to its end."""
    try:
        given = _Stream.model_validate(dict(socket.query_params))
        await _follow(socket, context, await context.pool.run(partial(_opened, context, given)))
    except ValidationError as error:
        return _REFUSED, "; ".join(f"{one['loc'][0]}: {one['msg']}" for one in error.errors())
    except TimeoutError:
        return _REFUSED, "the stream stalled"
    except NoGallery:
        return _REFUSED, "nobody is enrolled yet"
    except SamevoiceError as error:
        if not str(error).startswith(
            "<live>"
        ):  # where the gallery and its model lie is the operator's business
            log.error(str(error))
            return _FAILED, "the gallery cannot be used; the server's log says why"
        return _REFUSED, str(error)
    return _DONE, None


def _opened(context: Context, given: _Stream) -> LiveTimeline:
    return LiveTimeline(context.gallery, given.rate, false_accept=given.false_accept)


async def _follow(socket: WebSocket, context: Context, timeline: LiveTimeline) -> None:
    """Nothing is read until the last answers are sent, so a client that is slow to read only slows itself."""

    async def send(events: list[LiveEvent]) -> None:
        async with asyncio.timeout(limits.SILENT_SECONDS):
            for event in events:
                await socket.send_json(event.to_json())

    rest, second = b"", 2 * timeline.rate
    while True:
        async with asyncio.timeout(limits.IDLE_SECONDS):
            message: Any = await socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if message.get("bytes") is None:
            return await send(timeline.finish())
        rest += message["bytes"]
        # A second at a time, so that one long message does not keep a thread from the other streams.
        while size := min(len(rest), second) // 2 * 2:
            samples, rest = np.frombuffer(rest[:size], "<i2"), rest[size:]
            await send(await context.pool.run(partial(timeline.feed, samples)))
