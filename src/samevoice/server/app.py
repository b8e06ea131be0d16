"""Puts the service together: admission, the routes, the page, and an answer for each kind of error."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.routing import Route

from samevoice import parallel
from samevoice.gallery import Gallery
from samevoice.server import administration, monitoring, routes  # noqa: F401 (they fill the routers)
from samevoice.server.admission import AdmissionMiddleware
from samevoice.server.conversations import STREAMS
from samevoice.server.limits import CLIPS, CONVERSATIONS, Limits
from samevoice.server.metrics import Metrics
from samevoice.server.refusals import EXPLAINED, explain
from samevoice.server.routers import ROUTERS
from samevoice.server.tokens import Tokens, TokensLike
from samevoice.server.worker_pool import WorkerPool

_PAGE = Path(__file__).parent / "page"
# Listed, because Python's own table takes Windows' word for it, and a module with a wrong type does not run.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_LONG = {"/v1/timeline", "/v1/strangers", "/v1/export", "/v1/check"}


def create_app(
    gallery: Gallery, token: TokensLike, clips: Limits = CLIPS, conversations: Limits = CONVERSATIONS
) -> FastAPI:
    """An ASGI application. `token` is one that allows everything, or maps several to their scopes.

    `conversations` limits the timeline, export and check, and `clips` every other route.
    """
    app = FastAPI(
        title="samevoice",
        summary="Recognise a speaker, in any language they speak.",
        version=version("samevoice"),
        # These two pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    # The spare thread keeps the cores busy while another waits for the disk or the database.
    short, long = WorkerPool(clips, parallel.cores() + 1), WorkerPool(conversations, 1)
    streams = WorkerPool(STREAMS, parallel.cores())
    app.state.gallery = gallery
    app.state.probe = monitoring.Probe(gallery)
    app.state.metrics = Metrics({"clips": short, "conversations": long, "streams": streams})
    for router in (*ROUTERS.values(), monitoring.router):
        app.include_router(router)
    page = [_page_route(file) for file in _PAGE.iterdir() if file.suffix in _MEDIA_TYPES]
    app.router.routes += page

    for kind in EXPLAINED:
        app.add_exception_handler(kind, explain)
    app.add_middleware(
        AdmissionMiddleware,
        tokens=Tokens(token),
        public={"/health", "/ready", "/openapi.json", *(route.path for route in page)},
        pool_of=lambda path: long if path in _LONG else streams if path == "/v1/live" else short,
        metrics=app.state.metrics,
    )
    return app


def _page_route(file: Path) -> Route:
    content = file.read_bytes()

    async def page(_: Request) -> Response:
        return Response(content, media_type=_MEDIA_TYPES[file.suffix])

    return Route(f"/{file.name}".removesuffix("index.html"), page)
