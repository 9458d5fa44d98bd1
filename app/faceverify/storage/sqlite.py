"""SQLite in WAL mode, shared by the processes of one machine."""

import os
import shutil
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, QueuePool, exc, select

from faceverify.errors import ConfigurationError, DatabaseUnavailableError
from faceverify.storage.database import Database, WriteMode, create_autocommit_engine
from faceverify.storage.schema import deployment

_PRAGMAS = (
    "journal_mode = WAL",
    "foreign_keys = ON",
    "secure_delete = ON",
    "fullfsync = ON",
    # Keeps temporary tables and statement journals, which may hold rows, off the disk.
    "temp_store = MEMORY",
    # A checkpoint delays one claim by an fsync; this keeps those out of the 99th percentile.
    "wal_autocheckpoint = 4000",
    "journal_size_limit = 33554432",
)
_CHECKPOINT_TIMEOUT_SECONDS = 0.2
_CREATION_TIMEOUT_SECONDS = 2
_MIN_PAGE_BYTES = 512
# VACUUM blocks writers: for about 0.3 s at this size. A larger file waits for an idle period.
LARGE_FILE_BYTES = 64 * 2**20
VACUUM_IDLE_SECONDS = 30
MAX_VACUUM_DELAY_SECONDS = 86_400


class SQLiteDatabase(Database):
    is_remote = False
    _BEGIN_SNAPSHOT = "BEGIN"

    def __init__(self, path: Path, lock_timeout_seconds: float) -> None:
        self.path = path.absolute()
        self._lock_path = Path(f"{self.path.resolve()}-lock")
        self._lock: sqlite3.Connection | None = None
        self._lock_timeout_seconds = lock_timeout_seconds
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            for file_path in (self.path, self._lock_path):
                # An existing file is never opened here: closing it would drop SQLite's locks.
                with suppress(FileExistsError):
                    file_path.touch(mode=0o600, exist_ok=False)
            status = self.path.stat()
            self._inode = status.st_ino
            # After a command by root, the service's own user must still be able to lock.
            if sys.platform != "win32" and os.geteuid() == 0 != status.st_uid:
                os.chown(self._lock_path, status.st_uid, status.st_gid, follow_symlinks=False)
        except OSError as error:
            raise ConfigurationError(
                f"Cannot create the database {self.path}: {error.strerror}. "
                "Set FACEVERIFY_DATA_DIR to a writable directory."
            ) from error
        options = {"poolclass": QueuePool, "pool_timeout": lock_timeout_seconds}
        read_engine = create_autocommit_engine(
            "sqlite://",
            creator=lambda: self._open_connection(lock_timeout_seconds),
            max_overflow=-1,
            **options,
        )
        # With one connection, this process's writers wait in the pool and do not poll.
        write_engine = create_autocommit_engine(
            "sqlite://",
            creator=lambda: self._open_connection(0),
            pool_size=1,
            max_overflow=0,
            **options,
        )
        super().__init__(str(self.path), read_engine, write_engine)

    def close(self) -> None:
        super().close()
        if self._lock is not None:
            self._lock.close()
            self._lock = None

    def erase_deleted_bytes(self) -> None:
        # secure_delete zeroes the pages, but their old versions stay until the WAL is truncated.
        # That fails while a reader, such as a backup, uses the WAL.
        self.is_erasure_pending = False
        with suppress(DatabaseUnavailableError):
            for _ in _poll(_CHECKPOINT_TIMEOUT_SECONDS):
                with self._connect_writer() as connection:
                    if _truncate_wal(connection):
                        return
        self.is_erasure_pending = True

    def vacuum_database(self) -> None:
        # Rebalancing a B-tree can leave a copy of a row that secure_delete never reaches.
        with self._connect_writer() as connection:
            requested_at = connection.scalar(select(deployment.c.vacuum_requested_at))
            # While a backup reads, each copy would only lengthen the WAL.
            if (
                not requested_at
                or not self._may_vacuum(requested_at)
                or not _truncate_wal(connection)
            ):
                return
            # The copy goes beside the database, in a file without a name, and not into memory.
            directory = str(self.path.parent).replace("'", "''")
            connection.exec_driver_sql(f"PRAGMA temp_store_directory = '{directory}'")
            connection.exec_driver_sql("PRAGMA temp_store = FILE")
            try:
                connection.exec_driver_sql("VACUUM")
            finally:
                connection.exec_driver_sql("PRAGMA temp_store = MEMORY")
            connection.execute(deployment.update().values(vacuum_requested_at=None))
        self.erase_deleted_bytes()

    def _may_vacuum(self, requested_at: float) -> bool:
        self._check_file()
        byte_count, now = self.path.stat().st_size, time.time()
        if shutil.disk_usage(self.path).free < 3 * byte_count:
            raise sqlite3.OperationalError(f"VACUUM needs {3 * byte_count:,} bytes of free space")
        return (
            byte_count <= LARGE_FILE_BYTES
            or abs(now - Path(f"{self.path.resolve()}-wal").stat().st_mtime) >= VACUUM_IDLE_SECONDS
            or abs(now - requested_at) >= MAX_VACUUM_DELAY_SECONDS
        )

    @contextmanager
    def _connect_writer(self) -> Iterator[Connection]:
        """Hold a lock of our own, on an empty database, around every write and checkpoint.

        SQLite lets a checkpoint run beside another process's write, and before 3.51.3 that could
        lose commits (the "WAL-reset bug").
        """
        with super()._connect_writer() as connection:
            if self._lock is None:
                self._lock = self._open_connection(0, self._lock_path, ("journal_mode = MEMORY",))
            self._execute_when_unlocked(self._lock.execute, "BEGIN IMMEDIATE")
            try:
                yield connection
            finally:
                self._lock.rollback()

    def _begin_write(
        self, connection: Connection, mode: WriteMode, client_hash: int | None
    ) -> None:
        self._check_file()
        synchronous = "NORMAL" if mode is WriteMode.CLAIM else "FULL"
        if connection.info.get("synchronous") != synchronous:
            connection.exec_driver_sql(f"PRAGMA synchronous = {synchronous}")
            connection.info["synchronous"] = synchronous
        self._execute_when_unlocked(connection.exec_driver_sql, "BEGIN IMMEDIATE")

    def _check_file(self) -> None:
        """SQLite would go on writing to a deleted file, and lose what it acknowledged."""
        with suppress(OSError):
            if self.path.stat().st_ino == self._inode:
                return
        raise sqlite3.OperationalError("the database file was deleted or replaced")

    def _open_connection(
        self,
        busy_timeout_seconds: float,
        path: Path | None = None,
        pragmas: tuple[str, ...] = _PRAGMAS,
    ) -> sqlite3.Connection:
        self._check_file()
        connection = sqlite3.connect(
            path or self.path, timeout=busy_timeout_seconds, check_same_thread=False
        )
        try:
            for pragma in pragmas:
                self._execute_when_unlocked(connection.executescript, f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _execute_when_unlocked(self, execute: Callable[[str], object], sql: str) -> None:
        for _ in _poll(self._lock_timeout_seconds):
            try:
                execute(sql)
            except (sqlite3.OperationalError, exc.OperationalError) as error:
                cause = getattr(error, "orig", error)
                if getattr(cause, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
            else:
                return
        raise sqlite3.OperationalError(
            f"another process held its lock for {self._lock_timeout_seconds:g} seconds"
        )


def check_not_truncated(path: Path) -> None:
    """Refuse a file that SQLite would take for a new database, though it may have held data."""
    wal_path = Path(f"{path.resolve()}-wal")
    # A process that is creating the database leaves it empty for a moment.
    for _ in _poll(_CREATION_TIMEOUT_SECONDS):
        if not (path.exists() or wal_path.exists()) or _get_file_size(path) >= _MIN_PAGE_BYTES:
            return
    raise ConfigurationError(
        f"The database {path} is empty or missing, though an encryption key exists: its data may "
        "be lost. Put the file back, or run `faceverify restore`. To start a new, empty "
        f"deployment, delete {path.name} and {wal_path.name}."
    )


def _get_file_size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _truncate_wal(connection: Connection) -> bool:
    return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]


def _poll(timeout_seconds: float) -> Iterator[None]:
    """Yield at growing intervals until the timeout.

    SQLite's busy handler sleeps for 1 to 100 ms, while a claim holds the lock for about 0.1 ms.
    """
    start_time = time.monotonic()
    yield
    while (elapsed_seconds := time.monotonic() - start_time) < timeout_seconds:
        time.sleep(min(0.00005 + elapsed_seconds / 8, 0.005))
        yield
