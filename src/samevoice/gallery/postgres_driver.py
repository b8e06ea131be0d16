"""An engine on which no wait for the server is endless.

Neither the server's own time limits nor TCP keepalives help once the server has frozen: its kernel still
acknowledges every packet.
"""

from typing import Any

import psycopg
from sqlalchemy import URL, Connection, Engine, create_engine, event

from samevoice.gallery.database import WAIT_SECONDS

PING_SECONDS = 5.0
STATEMENT_SECONDS = WAIT_SECONDS + 10.0  # the server gives up on a lock before this
_CONNECT_SECONDS = 10


class _Connection(psycopg.Connection[Any]):
    seconds: float | None = None  # to wait for an answer; None in the pool, where it is only ever pinged

    def wait(self, *arguments: Any, **options: Any) -> Any:
        seconds = options["timeout"] = self.seconds or PING_SECONDS
        try:
            return super().wait(*arguments, **options)
        except psycopg.OperationalError as error:
            # Any other failure has either ended the statement or lost the connection.
            if self.info.transaction_status != psycopg.pq.TransactionStatus.ACTIVE or error.sqlstate:
                raise
            self.close()
            raise psycopg.OperationalError(f"the server has not answered for {seconds:.0f} s") from None


def open_engine(url: URL) -> Engine:
    defaults = {"connect_timeout": str(_CONNECT_SECONDS), "client_encoding": "utf8"}
    engine = create_engine(
        url.set(drivername="postgresql+psycopg", query={**defaults, **url.query}),
        isolation_level="AUTOCOMMIT",
        connect_args={"prepare_threshold": None},  # a pooler may send each transaction elsewhere
        pool_pre_ping=True,
        pool_timeout=WAIT_SECONDS,
        hide_parameters=True,
    )
    event.listen(engine, "do_connect", lambda _, __, given, named: _Connection.connect(*given, **named))
    event.listen(engine, "checkout", lambda driver, *_: _limit(driver, STATEMENT_SECONDS))
    event.listen(engine, "checkin", lambda driver, _: _limit(driver, None))
    return engine


def allow_longer(connection: Connection, seconds: float) -> None:
    """Give each statement this much more time, until the connection goes back to the pool."""
    _limit(connection.connection.driver_connection, STATEMENT_SECONDS + seconds)


def _limit(driver: _Connection | None, seconds: float | None) -> None:
    if driver is not None:  # None once it has been lost
        driver.seconds = seconds
