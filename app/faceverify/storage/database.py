"""Connections and transactions, and the interface that hides the two databases' differences."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import Any, ClassVar

from sqlalchemy import Connection, Engine, create_engine, exc, make_url

from faceverify.errors import ConfigurationError, DatabaseUnavailableError
from faceverify.settings import Settings

logger = logging.getLogger(__name__)

DATABASE_FILE_NAME = "faceverify.db"
# The value is not shown, since it may hold a password.
INVALID_URL_MESSAGE = (
    "FACEVERIFY_DATABASE_URL is invalid. Use postgresql://USER:PASSWORD@HOST/DATABASE, with "
    "special characters percent-encoded, or sqlite:///PATH, or unset it to use SQLite in "
    "FACEVERIFY_DATA_DIR."
)
# PostgreSQL's missing privilege, table and schema, which are the operator's to fix.
_SETUP_SQLSTATES = {"42501", "42P01", "3F000"}
_AFTER_COMMIT = "after_commit"


class WriteMode(Enum):
    CLAIM = auto()
    """May commit without fsync, and run beside writes that concern other clients."""
    DURABLE = auto()
    """Commits with fsync, and excludes every write but claims."""
    EXCLUSIVE = auto()
    """Commits with fsync, and excludes every write."""


def locate_database(settings: Settings) -> Path | str:
    """Return the path of a SQLite database, or libpq's URL of a PostgreSQL one."""
    if settings.database_url is None:
        return settings.data_dir.absolute() / DATABASE_FILE_NAME
    url = settings.database_url.strip()
    if scheme := re.match(r"postgres(ql)?(\+\w+)?://", url):
        return f"postgresql://{url[scheme.end() :]}"
    path = make_url(url).database if re.match(r"sqlite(\+\w+)?:///", url) else None
    if path and path != ":memory:":
        return Path(path).expanduser().absolute()
    raise ConfigurationError(INVALID_URL_MESSAGE)


def create_autocommit_engine(url: str, **options: Any) -> Engine:
    """Return an engine that begins no transaction by itself: `Database` sends BEGIN."""
    return create_engine(
        url, isolation_level="AUTOCOMMIT", hide_parameters=True, pool_use_lifo=True, **options
    )


def call_after_commit(connection: Connection, callback: Callable[[], None]) -> None:
    """Set the connection's one callback. After a rollback, it follows the next commit."""
    connection.info[_AFTER_COMMIT] = callback


class Database(ABC):
    """Thread-safe. A failure of the database raises `DatabaseUnavailableError`."""

    is_remote: ClassVar[bool]
    _BEGIN_SNAPSHOT: ClassVar[str]

    def __init__(self, location: str, read_engine: Engine, write_engine: Engine) -> None:
        self.location = location
        """The path, or the URL without its password."""
        self.redacts_errors = False
        """Whether a failure's cause, which names hosts and paths, goes only to the log."""
        self.last_write_failed = False
        self.is_erasure_pending = False
        self._read_engine = read_engine
        self._write_engine = write_engine

    def connect(self) -> AbstractContextManager[Connection]:
        """Return a connection for reads, each of which is its own transaction."""
        return self._connect(self._read_engine)

    @contextmanager
    def begin_snapshot(self) -> Iterator[Connection]:
        """Yield a connection whose reads all see one state. It blocks no writer."""
        with self.connect() as connection:
            connection.exec_driver_sql(self._BEGIN_SNAPSHOT)
            yield connection

    @contextmanager
    def begin_write(
        self, mode: WriteMode = WriteMode.DURABLE, client_hash: int | None = None
    ) -> Iterator[Connection]:
        """Yield a transaction that also excludes the other writes for `client_hash`.

        After an exception, the pool rolls it back.
        """
        try:
            with self._connect_writer() as connection:
                self._begin_write(connection, mode, client_hash)
                yield connection
                callback = connection.info.pop(_AFTER_COMMIT, None)
                connection.commit()
            if callback:
                callback()
        except DatabaseUnavailableError:
            self.last_write_failed = True
            raise

    def close(self) -> None:
        """Close the connections. A later call opens new ones, also in a forked process."""
        self._read_engine.dispose()
        self._write_engine.dispose()

    def erase_deleted_bytes(self) -> None:
        """Remove deleted rows from the files, or else set `is_erasure_pending`."""
        self.is_erasure_pending = False

    def vacuum_database(self) -> None:
        """Remove stale copies of deleted rows, if that was requested. PostgreSQL does it itself."""
        return

    def _connect_writer(self) -> AbstractContextManager[Connection]:
        return self._connect(self._write_engine)

    @abstractmethod
    def _begin_write(
        self, connection: Connection, mode: WriteMode, client_hash: int | None
    ) -> None: ...

    @contextmanager
    def _connect(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.connect() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError, engine.dialect.loaded_dbapi.Error) as error:
            cause = getattr(error, "orig", error)
            is_bug = isinstance(error, exc.IntegrityError | exc.DataError | exc.ProgrammingError)
            if is_bug and getattr(cause, "sqlstate", None) not in _SETUP_SQLSTATES:
                raise
            # Later lines may quote the values of a row.
            reason = str(cause).partition("\n")[0]
            message = f"The database {self.location} is unavailable: {reason}"
            if self.redacts_errors:
                logger.error("%s", message)
                message = "The database is unavailable. Try again; the server's log has the cause."
            raise DatabaseUnavailableError(message) from None
