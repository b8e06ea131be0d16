"""A router for each scope, and what a route is given. A route's router is all that declares its scope:

@identifying.post("/identify")          @identifying.websocket("/live")
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response, Security
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection
from starlette.routing import BaseRoute, Match
from starlette.types import Scope

from samevoice.audio import Audio
from samevoice.gallery import Gallery
from samevoice.server import forms, schemas
from samevoice.server.metrics import Metrics
from samevoice.server.tokens import ADMINISTER, ENROL, IDENTIFY
from samevoice.server.worker_pool import WorkerPool

_REFUSALS = {
    401: "The token is missing or wrong.",
    403: "The token lacks the scope.",
    404: "No such speaker or recording, or no gallery yet.",
    408: "The upload stalled, or was too slow for a busy server.",
    413: "The upload is too large.",
    422: "A recording or a field cannot be used.",
    503: "The server is busy, or its storage is unavailable.",
}


class _Described(HTTPBearer):
    """Puts the token in the OpenAPI description. The middleware checks it, before any body is read."""

    async def __call__(self) -> None:  # type: ignore[override]
        return None


def _router(scope: str | None) -> APIRouter:
    return APIRouter(
        prefix="/v1",
        dependencies=[Security(_Described(scheme_name="HTTPBearer"), scopes=[scope] if scope else [])],
        responses={
            status: {"model": schemas.Error, "description": text} for status, text in _REFUSALS.items()
        },
        generate_unique_id_function=lambda route: route.name,
    )


ROUTERS = {scope: _router(scope) for scope in (None, IDENTIFY, ENROL, ADMINISTER)}
any_token, identifying, enrolling, administering = ROUTERS.values()


def route_of(connection: Scope) -> tuple[BaseRoute | None, str | None]:
    """The route that a connection asks for, and the scope that it needs: the widest, if none is declared."""
    for scope, router in ROUTERS.items():
        for route in router.routes:
            if route.matches(connection)[0] == Match.FULL:
                return route, scope
    return None, ADMINISTER


@dataclass(frozen=True)
class _Context:
    gallery: Gallery
    metrics: Metrics
    pool: WorkerPool
    scopes: frozenset[str]  # of the caller's token

    def audio(self, form: forms.Upload) -> Audio:
        return form.audio(form.file, self.pool.limits)

    async def answer(self, work: Callable[[], Any]) -> Response:
        """Do the work off the event loop, and encode the answer there too: it may list every speaker."""
        return await self.pool.run(lambda: JSONResponse(work()))


async def _context(connection: HTTPConnection) -> _Context:
    shared, own = connection.app.state, connection.state
    return _Context(shared.gallery, shared.metrics, own.pool, own.scopes)


Context = Annotated[_Context, Depends(_context)]
