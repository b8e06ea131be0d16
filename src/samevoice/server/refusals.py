"""An answer for each kind of error."""

import logging
import re
from collections.abc import Mapping

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse

from samevoice.errors import AudioError, SamevoiceError
from samevoice.gallery import EnrolmentRefused, NoGallery, StorageError, UnknownRecording, UnknownSpeaker
from samevoice.gallery.errors import TracesRemain

log = logging.getLogger("samevoice.server")

_STATUSES = {
    SamevoiceError: 422,
    UnknownSpeaker: 404,
    UnknownRecording: 404,
    NoGallery: 404,
    StorageError: 503,
}
EXPLAINED = (*_STATUSES, HTTPException, RequestValidationError, OSError)
# The last clauses of a cause, where they name a command's options.
_ADVICE = re.compile(r"(; (choose one with|if it is|to have it) [^;]*--\w+[^;]*|, such as --rate \d+)(?=;|$)")


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message}, status, headers)


async def explain(connection: HTTPConnection, error: Exception) -> JSONResponse:
    if connection.scope["type"] != "http":
        raise error  # a WebSocket's route has to say it in a message of its own
    # FastAPI calls any failure in reading a form a bad request, even one in writing its temporary files.
    if isinstance(fault := error.__cause__ if isinstance(error, HTTPException) else error, OSError):
        message = f"the server cannot write to its temporary folder: {fault.strerror}"
        log.error(message)
        return refusal(503, message)
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return refusal(
            422, "; ".join(f"{'.'.join(map(str, one['loc'][1:]))}: {one['msg']}" for one in error.errors())
        )
    status, message = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), str(error)
    if isinstance(error, NoGallery):
        return refusal(status, "nobody is enrolled yet")
    if message.startswith(f"{connection.app.state.gallery.location}: ") and not isinstance(error, AudioError):
        # Where the gallery and its model lie is the operator's business, and so is the remedy.
        log.error(message)
        done = isinstance(error, TracesRemain)
        cause = (
            "the removal is done, but traces stay until it is repeated"
            if done
            else "the database cannot be used"
        )
        return refusal(503, f"{cause}; the server's log says why")
    if isinstance(error, AudioError | EnrolmentRefused) and (cause := _ADVICE.sub("", message)) != message:
        return JSONResponse(
            {"error": message, "cause": cause, "forcible": message.endswith("--force")}, status
        )
    return refusal(status, message)
