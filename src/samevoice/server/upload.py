"""The body of a request as it arrives: how large it is, and whether it keeps pace."""

import asyncio
import time

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from samevoice.server import limits


class Upload:
    def __init__(self, receive: Receive, megabytes: float) -> None:
        self._receive = receive
        self._megabytes = megabytes
        self._size = 0
        self._lag = 0.0  # as of the last message
        self._waiting: tuple[float, asyncio.Timeout] | None = None  # since when, and what ends the wait
        self._displaced = False

    @property
    def lag(self) -> float:
        """The seconds by which the client is behind a fair pace; 0 unless it is what the server waits for."""
        return self._lag + time.monotonic() - self._waiting[0] if self._waiting else 0.0

    def check_size(self, size: int) -> None:
        if size > self._megabytes * 2**20:
            raise HTTPException(413, f"the upload is larger than the limit of {self._megabytes:g} MB")

    def displace(self) -> None:
        """End the upload, so that another request can have its place."""
        self._displaced = True
        if self._waiting and not self._waiting[1].expired():
            self._waiting[1].reschedule(0)

    async def receive(self) -> Message:
        try:
            async with asyncio.timeout(limits.IDLE_SECONDS) as timeout:
                self._waiting = time.monotonic(), timeout
                message = await self._receive()
        except TimeoutError:
            message = None
        finally:
            lag, self._waiting = self.lag, None
        if message is None or self._displaced:
            cause = "was too slow, and the server is busy" if self._displaced else "stalled"
            raise HTTPException(408, f"the upload {cause}", {"Connection": "close"})
        size = len(message.get("body", b""))
        # Never below 0, or a fast start would pay for hours of trickling.
        self._lag = max(0.0, lag - size / limits.FAIR_BYTES_PER_SECOND)
        self._size += size
        self.check_size(self._size)
        return message
