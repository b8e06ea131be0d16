"""Runs a bounded number of requests off the event loop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from starlette.exceptions import HTTPException

from samevoice import parallel
from samevoice.server.limits import Limits

Result = TypeVar("Result")


class Lane:
    """Requests of one kind, with their own threads, so that long work never holds up short work."""

    def __init__(self, limits: Limits, threads: int) -> None:
        self.limits = limits
        self._threads = CapacityLimiter(threads)
        self._admitted = 0  # touched by the event loop alone

    @contextmanager
    def admit(self) -> Iterator[None]:
        if self._admitted >= self.limits.requests:
            raise HTTPException(503, "the server is busy; try again shortly", {"Retry-After": "1"})
        self._admitted += 1
        try:
            yield
        finally:
            self._admitted -= 1

    async def run(self, work: Callable[[], Result]) -> Result:
        """Work that runs alone may use every core. Beside other work it keeps to one, which wastes less."""

        def share_cores() -> Result:
            crowded = self._threads.total_tokens > 1 and self._admitted > 1
            return parallel.as_task(lambda _: work(), None) if crowded else work()

        return await to_thread.run_sync(share_cores, limiter=self._threads)
