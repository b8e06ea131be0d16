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
# When every place is taken, an upload that is LAG_SECONDS behind this pace gives way to a new request.
FAIR_BYTES_PER_SECOND = 16_000
LAG_SECONDS = 5.0
SILENT_SECONDS = 10.0  # for a client to send a request's headers, or to read some more of an answer
IDLE_CONNECTIONS = 512  # beyond which the one that has been idle longest is closed
OUTAGE_SECONDS = 5.0  # a storage error that took this long to come is taken for an outage
MESSAGE_BYTES = 2**20  # in one message of a WebSocket
READY_SECONDS = 5.0  # for the gallery to answer a probe
STOP_SECONDS = 20  # for the requests in hand, once the server is told to stop
