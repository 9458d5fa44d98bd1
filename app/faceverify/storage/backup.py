"""Backup and restore, streamed, between any two databases."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection, MetaData, Table, func, select

from faceverify.atomic_files import write_atomically
from faceverify.errors import BackupError
from faceverify.settings import Settings
from faceverify.storage.backup_format import BackupHeader, BackupReader, Frame, Page, write_backup
from faceverify.storage.database import WriteMode, locate_database
from faceverify.storage.deployment import (
    generate_deployment_id,
    read_wrapped_key,
    update_deployment,
)
from faceverify.storage.encryption import Cipher, unwrap_cipher
from faceverify.storage.key_files import locate_key
from faceverify.storage.migrations import (
    read_schema_revision,
    run_migrations,
    upgrade_schema,
    version_table,
)
from faceverify.storage.schema import (
    SCHEMA_REVISION,
    api_keys,
    attempts,
    clients,
    metadata,
    sessions,
)
from faceverify.storage.store import COMMAND_LOCK_TIMEOUT_SECONDS, Store, open_database

_PAGE_SIZE = 500


@dataclass(frozen=True)
class BackupSummary:
    created_at: datetime
    client_count: int
    key_count: int
    attempt_count: int

    def describe_counts(self) -> str:
        counts = {"client": self.client_count, "API key": self.key_count}
        counts["attempt"] = self.attempt_count
        return ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())


def create_backup(store: Store, path: Path) -> BackupSummary:
    """Write one consistent state of the database to `path`, without blocking its writers."""
    try:
        _check_replaceable(store, path)
        with (
            write_atomically(path.resolve()) as file,
            store.database.begin_snapshot() as connection,
        ):
            summary = _summarize_data(connection, datetime.now(UTC))
            wrapped_key = read_wrapped_key(connection) or b""
            header = BackupHeader(
                summary.created_at.isoformat(),
                store.deployment_id,
                SCHEMA_REVISION,
                wrapped_key.hex(),
            )
            frames = (
                Frame(table.name, table.columns.keys(), page)
                for table in metadata.sorted_tables
                if table is not sessions
                for page in read_table_pages(connection, table)
            )
            write_backup(file, header, store.cipher, frames)
    except OSError as error:
        raise BackupError(f"Cannot write the backup {path}: {error.strerror}.") from error
    finally:
        # The snapshot held back the erasure of any client who was deleted meanwhile.
        store.database.erase_deleted_bytes()
    return summary


def restore_backup(settings: Settings, path: Path) -> BackupSummary:
    """Load `path` into a database without data, in one transaction."""
    try:
        with path.open("rb") as file:
            reader = BackupReader(file)
            cipher = _unlock_backup(settings, reader)
            location = locate_database(settings)
            with (
                closing(open_database(location, COMMAND_LOCK_TIMEOUT_SECONDS)) as database,
                database.begin_write(WriteMode.EXCLUSIVE) as connection,
            ):
                _drop_empty_tables(connection, database.location)
                _load_tables(connection, reader, cipher)
                return _summarize_data(connection, datetime.fromisoformat(reader.header.created_at))
    except OSError as error:
        raise BackupError(f"Cannot read the backup {path}: {error.strerror}.") from error


def read_table_pages(connection: Connection, table: Table) -> Iterator[Page]:
    """Yield all rows, with their values in the order of `table.columns`."""
    [key] = table.primary_key
    query = table.select().order_by(key).limit(_PAGE_SIZE)
    rows = connection.execute(query).all()
    while rows:
        yield rows
        rows = connection.execute(query.where(key > getattr(rows[-1], key.name))).all()


def insert_page(connection: Connection, table: Table, columns: Sequence[str], page: Page) -> None:
    connection.execute(table.insert(), [dict(zip(columns, row, strict=True)) for row in page])


def _check_replaceable(store: Store, path: Path) -> None:
    if not path.exists():
        return
    # Closing one of SQLite's own files would drop this process's locks on it.
    base_path = Path(re.sub("-(wal|shm|lock)$", "", str(path.resolve())))
    is_database_file = base_path == Path(store.database.location).resolve()
    if path.is_file() and not is_database_file:
        if not path.stat().st_size:
            return
        with suppress(BackupError), path.open("rb") as file:
            if BackupReader(file).header.deployment_id == store.deployment_id:
                return
    raise BackupError(
        f"{path} exists and is not an earlier backup of this database. Choose another file name."
    )


def _unlock_backup(settings: Settings, reader: BackupReader) -> Cipher:
    source = locate_key(settings, "encryption")
    remedy = (
        f"Set {source.variable} or {source.variable}_FILE to the encryption key that was in use "
        "when the backup was made."
    )
    if source.path is not None and not source.path.exists():
        raise BackupError(f"The encryption key {source} is missing. {remedy}")
    cipher = unwrap_cipher(reader.wrapped_data_key, source.read_key())
    if cipher is None:
        raise BackupError(f"The encryption key in {source} is wrong for this backup. {remedy}")
    return cipher


def _drop_empty_tables(connection: Connection, location: str) -> None:
    if read_schema_revision(connection) is None:
        return
    upgrade_schema(connection)
    found = _summarize_data(connection, datetime.now(UTC))
    if found.client_count or found.key_count or found.attempt_count:
        raise BackupError(
            f"The database {location} already holds data ({found.describe_counts()}), and restore "
            "never overwrites it. Set FACEVERIFY_DATA_DIR or FACEVERIFY_DATABASE_URL to a new one."
        )
    metadata.drop_all(connection)
    version_table.drop(connection)


def _load_tables(connection: Connection, reader: BackupReader, cipher: Cipher) -> None:
    """Load the rows into the tables of the backup's own release, then migrate those."""
    run_migrations(connection, reader.header.schema_revision)
    tables = MetaData()
    for frame in reader.read_frames(cipher):
        if frame.table not in tables.tables:
            tables.reflect(connection, only=[frame.table])
        insert_page(connection, tables.tables[frame.table], frame.columns, frame.rows)
    upgrade_schema(connection)
    # A service that had the old tables open holds a stale data key, and must notice.
    update_deployment(connection, deployment_id=generate_deployment_id())


def _summarize_data(connection: Connection, created_at: datetime) -> BackupSummary:
    counts = (
        connection.execute(select(func.count()).select_from(table)).scalar_one()
        for table in (clients, api_keys, attempts)
    )
    return BackupSummary(created_at, *counts)
