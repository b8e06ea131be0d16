"""Puts the service together: admission, the routes, the page, and an answer for each kind of error."""

import re
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Route

from samevoice import parallel
from samevoice.errors import SamevoiceError
from samevoice.gallery import Gallery, NoGallery, StorageError, UnknownSpeaker
from samevoice.server.admission import AdmissionMiddleware, log, refusal
from samevoice.server.limits import CLIPS, CONVERSATIONS, Limits
from samevoice.server.routes import router
from samevoice.server.worker_pool import WorkerPool

_PAGE = Path(__file__).parent / "page"
# Listed, because Python's own table takes Windows' word for it, and a module with a wrong type does not run.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATUSES = {SamevoiceError: 422, UnknownSpeaker: 404, NoGallery: 404, StorageError: 503}


def create_app(
    gallery: Gallery, token: str, clips: Limits = CLIPS, conversations: Limits = CONVERSATIONS
) -> FastAPI:
    """An ASGI application. `conversations` limits the timeline, and `clips` every other route."""
    if not re.fullmatch(r"[\w.~+/=-]+", token, re.ASCII):
        raise SamevoiceError("a token is made of letters, digits and the signs - . _ ~ + / =")
    app = FastAPI(
        title="samevoice",
        summary="Recognise a speaker, in any language they speak.",
        version=version("samevoice"),
        # These two pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.gallery = gallery
    app.include_router(router)
    app.get("/health", operation_id="health")(health)
    page = [_page_route(file) for file in _PAGE.iterdir() if file.suffix in _MEDIA_TYPES]
    app.router.routes += page

    for kind in (*_STATUSES, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    # The spare thread keeps the cores busy while another waits for the disk or the database.
    short, long = WorkerPool(clips, parallel.cores() + 1), WorkerPool(conversations, 1)
    app.add_middleware(
        AdmissionMiddleware,
        token=token,
        public={"/health", "/openapi.json", *(route.path for route in page)},
        pool_of=lambda path: long if path == "/v1/timeline" else short,
    )
    return app


async def health() -> dict[str, str]:
    """Answers as long as the server runs, however busy it is. Needs no token."""
    return {"status": "ok"}


def _page_route(file: Path) -> Route:
    content = file.read_bytes()

    async def page(_: Request) -> Response:
        return Response(content, media_type=_MEDIA_TYPES[file.suffix])

    return Route(f"/{file.name}".removesuffix("index.html"), page)


async def _explain(_: Request, error: Exception) -> Response:
    # FastAPI calls any failure in reading a form a bad request, even one in writing its temporary files.
    if isinstance(error, HTTPException) and isinstance(error.__cause__, OSError):
        message = f"the server cannot keep the upload in its temporary folder: {error.__cause__.strerror}"
        log.error(message)
        return refusal(503, message)
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return refusal(
            422, "; ".join(f"{'.'.join(map(str, one['loc'][1:]))}: {one['msg']}" for one in error.errors())
        )
    return refusal(next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), str(error))
