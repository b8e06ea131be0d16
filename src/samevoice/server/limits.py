"""How much the service takes on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """Limits for one kind of request."""

    megabytes: float  # in a request
    minutes: float  # in each of its recordings
    requests: int  # being uploaded, waiting or running; the next gets 503


CLIPS = Limits(megabytes=100, minutes=10, requests=64)
CONVERSATIONS = Limits(megabytes=2048, minutes=240, requests=4)
MAX_FILES = 32  # in one enrolment
IDLE_SECONDS = 30.0  # that an upload may stall
