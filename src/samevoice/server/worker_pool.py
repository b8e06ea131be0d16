"""Runs a bounded number of requests off the event loop."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from starlette.exceptions import HTTPException

from samevoice import parallel
from samevoice.gallery import StorageError
from samevoice.server import limits
from samevoice.server.limits import Limits
from samevoice.server.upload import Upload

Result = TypeVar("Result")


class WorkerPool:
    """Requests of one kind, with their own threads, so that long work never holds up short work."""

    def __init__(self, limits: Limits, threads: int) -> None:
        self.limits = limits
        self._threads = CapacityLimiter(threads)
        self._admitted: set[Upload] = set()  # changed by the event loop alone
        self._outage = -math.inf, ""  # when a request last waited for the database in vain, and its error

    @property
    def in_hand(self) -> int:
        return len(self._admitted)

    @contextmanager
    def admit(self, upload: Upload) -> Iterator[None]:
        if len(self._admitted) >= self.limits.requests:
            slowest = max(self._admitted, key=lambda one: one.lag, default=None)
            if slowest is None or slowest.lag <= limits.LAG_SECONDS:
                raise HTTPException(503, "the server is busy; try again shortly", {"Retry-After": "1"})
            slowest.displace()
            self._admitted.remove(slowest)
        self._admitted.add(upload)
        try:
            yield
        finally:
            self._admitted.discard(upload)

    async def run(self, work: Callable[[], Result]) -> Result:
        """Requests that were queued during an outage share its error, and do not each wait for their own."""
        queued = time.monotonic()

        def attempt() -> Result:
            began, (noticed, cause) = time.monotonic(), self._outage
            if noticed > queued:
                raise StorageError(cause)
            try:
                return self._share_cores(work)
            except StorageError as error:
                if time.monotonic() - began >= limits.OUTAGE_SECONDS:
                    self._outage = time.monotonic(), str(error)
                raise

        # A thread that is stuck must not keep the server from stopping.
        return await to_thread.run_sync(attempt, abandon_on_cancel=True, limiter=self._threads)

    def _share_cores(self, work: Callable[[], Result]) -> Result:
        """Work that runs alone may use every core. Beside other work it keeps to one, which wastes less."""
        crowded = self._threads.total_tokens > 1 and len(self._admitted) > 1
        return parallel.as_task(lambda _: work(), None) if crowded else work()
