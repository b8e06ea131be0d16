"""What every request passes before any of its body is read: the token, the size limit and the queue."""

import logging
import secrets
import time
from collections.abc import Callable, Collection, Mapping

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from samevoice.server.upload import Upload
from samevoice.server.worker_pool import WorkerPool

log = logging.getLogger("samevoice.server")

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message}, status, headers)


class AdmissionMiddleware:
    """ASGI middleware. Only the paths in `public` are open, so a new route is closed until it is listed."""

    def __init__(
        self, app: ASGIApp, token: str, public: Collection[str], pool_of: Callable[[str], WorkerPool]
    ) -> None:
        self._app = app
        self._token = token.encode()
        self._public = public
        self._pool_of = pool_of

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        send = _guarded_and_logged(scope, send)
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if path in self._public:
            return await self._app(scope, receive, send)
        headers, pool = Headers(scope=scope), self._pool_of(path)
        upload = Upload(receive, pool.limits.megabytes)
        try:
            self._check_token(headers)
            upload.check_size(int(headers.get("content-length", 0)))
            with pool.admit(upload):
                scope.setdefault("state", {})["pool"] = pool
                await self._app(scope, upload.receive, send)
        except HTTPException as error:
            await refusal(error.status_code, error.detail, error.headers)(scope, receive, send)

    def _check_token(self, headers: Headers) -> None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(token.encode("latin-1"), self._token):
            raise HTTPException(401, "the token is missing or wrong", {"WWW-Authenticate": "Bearer"})


def _guarded_and_logged(scope: Scope, send: Send) -> Send:
    began = time.perf_counter()

    async def sender(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(_HEADERS)
            # The route's name, not the address as it was sent: that may hold a person's name or a token.
            route = getattr(scope.get("route"), "name", "-")
            log.info(
                "%s %s %d %.3f s", scope["method"], route, message["status"], time.perf_counter() - began
            )
        await send(message)

    return sender
