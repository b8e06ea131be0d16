"""The routes that look into a gallery and repair it."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO, Annotated, Any

from fastapi import Depends, Form, Request, Response
from fastapi.responses import StreamingResponse
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException

from samevoice.server import forms, schemas
from samevoice.server.forms import MULTIPART, STRICT
from samevoice.server.routers import Context, administering

_BY_SPEAKER = [Depends(forms.Strict(query="speaker"))]
_BLOCK = 2**20


class _AnyName(PathConvertor):
    regex = "(?s:.*)"  # Starlette's own stops at a newline


register_url_convertor("samevoice_name", _AnyName())


def _gives(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@administering.get("/speakers", response_model=list[schemas.Speaker])
async def list_speakers(context: Context) -> Response:
    """Everybody who is enrolled."""
    gallery = context.gallery
    return await context.answer(
        lambda: [one.to_json() for one in gallery.speakers()] if gallery.exists() else []
    )


# Browsers rewrite some paths, such as "..", so the name may also come in the query.
@administering.delete("/speakers", status_code=204, operation_id="remove_by_query", dependencies=_BY_SPEAKER)
@administering.delete("/speakers/{speaker:samevoice_name}", status_code=204, dependencies=STRICT)
async def remove(context: Context, speaker: str) -> None:
    """Erase a speaker and their recordings."""
    await context.pool.run(lambda: context.gallery.remove(speaker))


@administering.post("/rename", status_code=204, dependencies=STRICT)
async def rename(context: Context, form: Annotated[forms.Rename, Form(media_type=MULTIPART)]) -> None:
    """Give a speaker another name."""
    await context.pool.run(lambda: context.gallery.rename(form.speaker, form.name))


@administering.post("/merge", status_code=204, dependencies=[Depends(forms.Strict(repeated="other"))])
async def merge(context: Context, form: Annotated[forms.Merge, Form(media_type=MULTIPART)]) -> None:
    """Put the recordings of one person under one name."""
    await context.pool.run(lambda: context.gallery.merge(form.speaker, *form.other))


@administering.get("/recordings", response_model=list[schemas.Recording], dependencies=_BY_SPEAKER)
async def list_recordings(context: Context, speaker: str | None = None) -> Response:
    """One speaker's recordings, or everybody's, oldest first."""
    gallery = context.gallery
    return await context.answer(
        lambda: [one.to_json() for one in gallery.recordings(speaker)] if speaker or gallery.exists() else []
    )


@administering.get("/recordings/{id}/audio", dependencies=STRICT, **_gives("audio/wav"))
async def play(context: Context, id: int) -> Response:
    """A recording's stored speech."""
    return Response(await context.pool.run(lambda: context.gallery.wav(id)), media_type="audio/wav")


@administering.patch("/recordings/{id}", response_model=schemas.Recording, dependencies=STRICT)
async def relabel(
    context: Context, request: Request, id: int, _: Annotated[forms.Relabel, Form(media_type=MULTIPART)]
) -> Response:
    """Change a recording's label, language or speaker."""
    # From the form itself: FastAPI takes an empty field for an absent one.
    changes = forms.Relabel.model_validate(dict(await request.form())).model_dump(exclude_unset=True)
    if not changes:
        raise HTTPException(422, "give label, language or speaker, as fields of a form")
    return await context.answer(lambda: context.gallery.relabel(id, **changes).to_json())


@administering.delete("/recordings/{id}", status_code=204, dependencies=_BY_SPEAKER)
async def remove_recording(context: Context, id: int, speaker: str | None = None) -> None:
    """Erase a recording; with `speaker`, only if it is theirs. A speaker who has no other goes too."""
    await context.pool.run(lambda: context.gallery.remove_recordings(id, speaker=speaker))


@administering.get("/export", dependencies=_BY_SPEAKER, **_gives("application/zip"))
async def export(context: Context, speaker: str | None = None) -> Response:
    """One speaker's speech, or everybody's, as WAV files with a manifest.csv."""

    # Through a file, so that a slow client does not keep the gallery from its writers.
    def work() -> IO[bytes]:
        with ExitStack() as on_failure:
            archive = on_failure.enter_context(tempfile.TemporaryFile())
            context.gallery.export(archive, speaker)
            on_failure.pop_all()
        return archive

    archive = await context.pool.run(work)
    headers = {
        "Content-Length": str(archive.tell()),
        "Content-Disposition": 'attachment; filename="voices.zip"',
    }
    return StreamingResponse(_blocks(archive), media_type="application/zip", headers=headers)


@administering.get(
    "/check", response_model=list[schemas.OddRecording | schemas.SamePerson], dependencies=STRICT
)
async def check(context: Context) -> Response:
    """Recordings that are unlike their speaker, and speakers who are probably one person."""
    return await context.answer(lambda: [one.to_json() for one in context.gallery.check()])


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, _BLOCK), b"")
