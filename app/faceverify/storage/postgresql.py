"""PostgreSQL, shared by any number of replicas."""

import re
import selectors
from typing import Any

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, event, exc

from faceverify.errors import ConfigurationError
from faceverify.storage.database import (
    INVALID_URL_MESSAGE,
    Database,
    WriteMode,
    create_autocommit_engine,
)

# Advisory locks with two keys never collide with the one-key locks of client hashes.
_WRITE_LOCK = "1717658981, 1"
_CLAIM_LOCK = "1717658981, 2"

_REPLY_MARGIN_SECONDS = 3
# The URL's own parameters override these.
_CONNECTION_DEFAULTS = {
    "application_name": "faceverify",
    "client_encoding": "utf8",
    "connect_timeout": "5",
}


class _TimedConnection(psycopg.Connection[Any]):
    """Gives up on a frozen server or a lost network, which no timeout on the server can do."""

    reply_timeout_seconds: float | None = None

    def wait[T](self, gen: PQGen[T], interval: float = 0.1, timeout: float | None = None) -> T:
        try:
            return super().wait(gen, interval, timeout or self.reply_timeout_seconds)
        except psycopg.OperationalError:
            if self.info.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
                self.close()
            raise


class PostgreSQLDatabase(Database):
    is_remote = True
    _BEGIN_SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def __init__(self, url: str, lock_timeout_seconds: float) -> None:
        try:
            parameters: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(url)
        except psycopg.ProgrammingError, UnicodeError:
            raise ConfigurationError(INVALID_URL_MESSAGE) from None

        def open_connection() -> _TimedConnection:
            # A pooler in transaction mode gives each transaction another session, which lacks
            # the prepared statements.
            connection = _TimedConnection.connect(prepare_threshold=None, **parameters)
            connection.reply_timeout_seconds = lock_timeout_seconds + _REPLY_MARGIN_SECONDS
            return connection

        engine = create_autocommit_engine(
            "postgresql+psycopg://",
            creator=open_connection,
            pool_size=5,
            max_overflow=5,
            pool_timeout=lock_timeout_seconds,
        )
        event.listen(engine, "checkout", _reject_closed_connection)
        # Without the user's password, and without the query, which may hold one too.
        super().__init__(re.sub(r"(?<=//).*@|\?.*", "", url), engine, engine)
        self._begin = (
            "BEGIN ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL lock_timeout = {round(lock_timeout_seconds * 1000)}; "
            # Frees the locks of a replica that froze.
            f"SET LOCAL idle_in_transaction_session_timeout = {round(lock_timeout_seconds * 4000)}"
        )

    def _begin_write(
        self, connection: Connection, mode: WriteMode, client_hash: int | None
    ) -> None:
        statements = [self._begin]
        # Every transaction locks in this order, and any row of api_keys last.
        if mode is WriteMode.CLAIM:
            statements.append("SET LOCAL synchronous_commit = off")
            statements.append(f"SELECT pg_advisory_xact_lock_shared({_CLAIM_LOCK})")
        else:
            statements.append(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
        if mode is WriteMode.EXCLUSIVE:
            statements.append(f"SELECT pg_advisory_xact_lock({_CLAIM_LOCK})")
        if client_hash is not None:
            statements.append(f"SELECT pg_advisory_xact_lock({client_hash:d})")
        connection.exec_driver_sql("; ".join(statements))


def _reject_closed_connection(driver_connection: Any, *_: object) -> None:
    """Make the pool replace a connection that the server closed, without a ping's round trip."""
    with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
        selector.register(driver_connection.fileno(), selectors.EVENT_READ)
        if selector.select(0):
            raise exc.DisconnectionError("the server closed an idle connection")
