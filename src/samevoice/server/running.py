"""Runs the service on uvicorn."""

import asyncio
import socket

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from threadpoolctl import threadpool_limits

from samevoice.errors import SamevoiceError
from samevoice.server import limits
from samevoice.server.connections import Connection
from samevoice.server.refusals import refusal

# Few, so that a burst cannot take every file descriptor before idle connections have been closed.
_ACCEPTED_AT_ONCE = 16
_QUEUED = 2048  # connections that the kernel holds meanwhile


def listen(host: str, port: int) -> socket.socket:
    """Take the port before the server starts, so that the address can be announced, even for port 0."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise SamevoiceError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    # Connections inherit this. Without it, each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if listener.family == socket.AF_INET6 else f"http://{host}:{port}"


class Server(uvicorn.Server):
    def __init__(self, app: ASGIApp) -> None:
        config = uvicorn.Config(
            _refusing_when_stopped(app),
            http=Connection,
            ws_max_size=limits.MESSAGE_BYTES,
            backlog=_ACCEPTED_AT_ONCE,
            timeout_graceful_shutdown=limits.STOP_SECONDS,
            server_header=False,
            # Our middleware logs requests. Uvicorn's own lines would hold names, and all else in an address.
            access_log=False,
            log_config=None,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or []:
            listener.listen(_QUEUED)  # asyncio has set this to the backlog too

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        # The process ends as this returns, and the requests that were cancelled have yet to answer.
        if cancelled := [task for task in self.server_state.tasks if task.cancelling()]:
            await asyncio.wait(cancelled, timeout=1)


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until interrupted, then give the requests in hand a while to finish."""
    # Requests run side by side, so threads within each matrix product would only get in each other's way.
    with threadpool_limits(1):
        Server(app).run([listener])


def _refusing_when_stopped(app: ASGIApp) -> ASGIApp:
    """Uvicorn cancels the requests that outlast a shutdown, and would report each as a crash."""

    async def refusing(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except asyncio.CancelledError:
            if scope["type"] != "http":
                raise
            await refusal(503, "the server is stopping")(scope, receive, send)

    return refusing
