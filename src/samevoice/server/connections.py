"""Closes connections that wait on their client.

Uvicorn times a connection only from the end of an answer to the next byte. So clients that send nothing,
never finish their headers or never read could take every file descriptor, with no token.
"""

import asyncio
import os
import time
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from samevoice.server import limits


def most_idle() -> int:
    """Half of the process's file descriptors stay free for requests, their files and the database."""
    descriptors = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return min(limits.IDLE_CONNECTIONS, descriptors // 2) if descriptors > 0 else limits.IDLE_CONNECTIONS


class Connection(H11Protocol):
    _timer: asyncio.TimerHandle | None = None
    _since = 0.0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._start_timer()
        idle = [one for one in self.connections if isinstance(one, Connection) and one._idle]
        if len(idle) > most_idle():
            min(idle, key=lambda one: one._since).transport.abort()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._start_timer()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start_timer()

    def handle_websocket_upgrade(self, event: Any) -> None:
        self._stop_timer()  # the connection passes to a protocol that has pings of its own
        super().handle_websocket_upgrade(event)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_timer()

    @property
    def _idle(self) -> bool:
        """Whether the next move is the client's. An upload under way has limits of its own."""
        if self.transport.is_closing() and not self.transport.get_write_buffer_size():
            return False  # its descriptor is about to be free
        return self.cycle is None or self.cycle.response_complete or self.flow.write_paused

    def _start_timer(self) -> None:
        self._stop_timer()
        self._since, unsent = time.monotonic(), self.transport.get_write_buffer_size()
        self._timer = self.loop.call_later(limits.SILENT_SECONDS, self._expire, unsent)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _expire(self, unsent: int) -> None:
        if self.transport.get_write_buffer_size() < unsent:
            self._start_timer()  # a long answer is still being read
        elif self._idle:
            self.transport.abort()
