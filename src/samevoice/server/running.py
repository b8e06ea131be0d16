"""Runs the service on uvicorn."""

import socket

import uvicorn
from starlette.types import ASGIApp
from threadpoolctl import threadpool_limits

from samevoice.errors import SamevoiceError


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


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until interrupted, then finish the requests in hand."""
    # The gate logs requests. Uvicorn's own lines would hold names and whatever else is in an address.
    config = uvicorn.Config(app, access_log=False, log_config=None, server_header=False, ws="none")
    # Requests run side by side, so threads within each matrix product would only get in each other's way.
    with threadpool_limits(1):
        uvicorn.Server(config).run([listener])
