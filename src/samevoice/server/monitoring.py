"""The routes for whoever runs the service: liveness, readiness and metrics. None waits in a queue."""

import asyncio
import threading
from concurrent.futures import Future

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from samevoice.errors import SamevoiceError
from samevoice.gallery import Gallery, NoGallery
from samevoice.server import limits, schemas
from samevoice.server.metrics import MEDIA_TYPE
from samevoice.server.refusals import log

router = APIRouter(generate_unique_id_function=lambda route: route.name)


class Probe:
    """Reads the gallery as a query would. Callers share an attempt, so a frozen database holds one thread."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._attempt: Future[int | None] | None = None
        self._existed = False

    async def speakers(self) -> int | None:
        """How many are enrolled, or None if the gallery does not answer in time."""
        if self._attempt is None or self._attempt.done():
            self._attempt = Future()
            threading.Thread(target=self._read, args=[self._attempt], daemon=True).start()
        done, _ = await asyncio.wait([asyncio.wrap_future(self._attempt)], timeout=limits.READY_SECONDS)
        return done.pop().result() if done else None

    def _read(self, attempt: Future[int | None]) -> None:
        count = None
        try:
            lineup = self._gallery.lineup()
            count, self._existed = len(lineup.speakers) + len(lineup.without_speech), True
        except SamevoiceError as error:
            if isinstance(error, NoGallery) and not self._existed:
                count = 0  # the first enrolment will create it
            else:
                log.error("not ready: %s", error)
        finally:
            attempt.set_result(count)


@router.get("/health")
async def health() -> dict[str, str]:
    """Answers as long as the server runs, however busy it is. Needs no token."""
    return {"status": "ok"}


@router.get("/ready", responses={503: {"model": schemas.Error, "description": "The gallery cannot be read."}})
async def ready(request: Request) -> dict[str, str]:
    """Answers 503 while the gallery cannot be read. Needs no token, so only the log says why."""
    if await request.app.state.probe.speakers() is None:
        raise HTTPException(503, "the gallery cannot be read")
    return {"status": "ready"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """For Prometheus. Needs a token, but no scope."""
    state = request.app.state
    return Response(state.metrics.exposition(await state.probe.speakers()), media_type=MEDIA_TYPE)
