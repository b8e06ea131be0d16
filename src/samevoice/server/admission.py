"""What every connection passes before any of its body is read: the token, the size limit and the queue."""

import time
from collections.abc import Callable, Collection

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from samevoice.server.metrics import Metrics
from samevoice.server.refusals import log, refusal
from samevoice.server.routers import route_of
from samevoice.server.tokens import SUBPROTOCOL, Tokens, require
from samevoice.server.upload import Upload
from samevoice.server.worker_pool import WorkerPool

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_POLICY_VIOLATION = 1008  # closing a WebSocket that has not been accepted gives its client 403
_HANDSHAKES = {"websocket.accept": 101, "websocket.close": 403}


class AdmissionMiddleware:
    """ASGI middleware. Only plain requests for the paths in `public` are open, so a new route is closed."""

    def __init__(
        self,
        app: ASGIApp,
        tokens: Tokens,
        public: Collection[str],
        pool_of: Callable[[str], WorkerPool],
        metrics: Metrics,
    ) -> None:
        self._app = app
        self._tokens = tokens
        self._public = public
        self._pool_of = pool_of
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] not in ("http", "websocket"):
            raise ValueError(f"a connection of the kind {scope['type']} cannot be checked")
        send, is_http = self._guarded_and_logged(scope, send), scope["type"] == "http"
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if is_http and path in self._public:
            return await self._app(scope, receive, send)
        connection, pool = HTTPConnection(scope), self._pool_of(path)
        scope["route"], needed = route_of(scope)
        upload = Upload(receive, pool.limits.megabytes)
        try:
            granted = self._tokens.scopes_of(connection)
            if is_http and path == "/metrics":  # most wanted when the queue is full
                return await self._app(scope, receive, send)
            require(needed, granted)
            upload.check_size(int(connection.headers.get("content-length", 0)))
            # A WebSocket holds its place for as long as it is open.
            with pool.admit(upload):
                scope.setdefault("state", {}).update(pool=pool, scopes=granted)
                await self._app(scope, upload.receive if is_http else receive, send)
        except HTTPException as error:
            if is_http:
                await refusal(error.status_code, error.detail, error.headers)(scope, receive, send)
            else:
                await send({"type": "websocket.close", "code": _POLICY_VIOLATION})

    def _guarded_and_logged(self, scope: Scope, send: Send) -> Send:
        began, answered = time.perf_counter(), False

        async def sender(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            elif message["type"] == "websocket.accept" and SUBPROTOCOL in scope.get("subprotocols", ()):
                message["subprotocol"] = SUBPROTOCOL  # a browser hangs up unless one of its offers is chosen
            if not answered:
                answered, seconds = True, time.perf_counter() - began
                status = message.get("status") or _HANDSHAKES[message["type"]]
                # The route's name, not the address as it was sent: that may hold a person's name or a token.
                route = getattr(scope.get("route"), "name", "-")
                log.info("%s %s %d %.3f s", scope.get("method", "WEBSOCKET"), route, status, seconds)
                self._metrics.answered(route, status, seconds)
            await send(message)

        return sender
