"""An open database with current tables and an unwrapped data key, and its transactions."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sqlalchemy import Connection

from faceverify.errors import ConfigurationError, DeploymentNotFoundError, ServiceUnavailableError
from faceverify.settings import Settings
from faceverify.storage.database import Database, WriteMode, locate_database
from faceverify.storage.deployment import (
    DeploymentRow,
    insert_deployment,
    read_deployment,
    read_wrapped_key,
)
from faceverify.storage.encryption import Cipher, TemplateCodec, generate_cipher, unwrap_cipher
from faceverify.storage.key_files import KeySource, locate_key
from faceverify.storage.migrations import read_schema_revision, upgrade_schema
from faceverify.storage.schema import SCHEMA_REVISION
lazy from faceverify.storage.postgresql import PostgreSQLDatabase
lazy from faceverify.storage.sqlite import SQLiteDatabase, check_not_truncated

_RESTART_RETRY_SECONDS = 30
# A command has no caller who could retry, so it waits longer than a request does.
COMMAND_LOCK_TIMEOUT_SECONDS = 120.0


@dataclass(frozen=True)
class Transaction:
    """What a repository function takes. `deployment` is the row at the transaction's start."""

    connection: Connection
    cipher: Cipher
    deployment: DeploymentRow

    @property
    def codec(self) -> TemplateCodec:
        return TemplateCodec(self.cipher, self.deployment.template_context or "")


@dataclass(frozen=True)
class Store:
    """Its transactions fail once the database has another deployment_id or model."""

    database: Database
    cipher: Cipher
    key_source: KeySource
    deployment_id: str
    model_fingerprint: str | None
    is_new: bool = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    @contextmanager
    def begin_snapshot(self) -> Iterator[Transaction]:
        """Yield a transaction whose reads all see one state. It blocks no writer."""
        with self.database.begin_snapshot() as connection:
            yield self.create_transaction(connection, read_deployment(connection))

    @contextmanager
    def begin_write(
        self, client_id: str | None = None, mode: WriteMode = WriteMode.DURABLE
    ) -> Iterator[Transaction]:
        """Yield a transaction that also excludes the claims on `client_id`."""
        client_hash = None if client_id is None else self.cipher.hash_client_id(client_id)
        with self.database.begin_write(mode, client_hash) as connection:
            yield self.create_transaction(connection, read_deployment(connection))

    def create_transaction(self, connection: Connection, deployment: DeploymentRow) -> Transaction:
        if deployment.deployment_id != self.deployment_id:
            change = "The database was restored or replaced"
        elif deployment.model_fingerprint != self.model_fingerprint:
            change = "The database was switched to another model"
        else:
            return Transaction(connection, self.cipher, deployment)
        raise ServiceUnavailableError(
            f"{change} after this process started. Restart it.", _RESTART_RETRY_SECONDS
        )


def open_database(location: Path | str, lock_timeout_seconds: float) -> Database:
    """Return the database at `location`. A missing SQLite file is created, empty."""
    if isinstance(location, Path):
        return SQLiteDatabase(location, lock_timeout_seconds)
    try:
        return PostgreSQLDatabase(location, lock_timeout_seconds)
    except ImportError as error:
        raise ConfigurationError(
            "FACEVERIFY_DATABASE_URL names PostgreSQL, and its driver is not installed. "
            "Install faceverify[postgres], or use: uv run --extra postgres faceverify"
        ) from error


def open_store(settings: Settings, *, create: bool = False) -> Store:
    """Open and migrate the deployment. Any number of processes may do so at once.

    Without `create`, a missing deployment raises `DeploymentNotFoundError`.
    """
    location, key_source = locate_database(settings), locate_key(settings, "encryption")
    if isinstance(location, Path) and not create and not location.exists():
        raise DeploymentNotFoundError(str(location))
    if isinstance(location, Path) and (key_source.path is None or key_source.path.exists()):
        check_not_truncated(location)
    with ExitStack() as stack:
        database = open_database(location, COMMAND_LOCK_TIMEOUT_SECONDS)
        stack.callback(database.close)
        with database.connect() as connection:
            revision = read_schema_revision(connection)
        if revision is None and not create:
            raise DeploymentNotFoundError(database.location)
        mode = WriteMode.DURABLE if revision == SCHEMA_REVISION else WriteMode.EXCLUSIVE
        # The lock also keeps the key file and the wrapped key in step during a rotation.
        with database.begin_write(mode) as connection:
            upgrade_schema(connection)
            if is_new := read_wrapped_key(connection) is None:
                if not database.is_remote:
                    key_source.create_missing_file()
                cipher = generate_cipher()
                insert_deployment(connection, cipher.wrap_key(key_source.read_key()))
            else:
                cipher, _ = unlock_data_key(connection, key_source)
            deployment = read_deployment(connection)
        stack.pop_all()
    return Store(
        database, cipher, key_source, deployment.deployment_id, deployment.model_fingerprint, is_new
    )


def get_pending_key_path(path: Path) -> Path:
    """Return where a rotation keeps the new key until it replaces `path`."""
    path = path.resolve()
    return path.with_name(f"{path.name}.new")


def unlock_data_key(connection: Connection, source: KeySource) -> tuple[Cipher, KeySource]:
    """Return the data key's cipher, and the source of the key that unwrapped it."""
    wrapped_key = read_wrapped_key(connection) or b""
    candidates = [source]
    if source.path is not None:
        if not source.path.exists():
            raise ConfigurationError(
                f"The encryption key {source} is missing, and the database cannot be read without "
                f"it. Put the file back, or set {source.variable} or {source.variable}_FILE."
            )
        # A rotation that was interrupted after its commit left the right key here.
        if (pending_path := get_pending_key_path(source.path)).exists():
            candidates.append(KeySource(source.variable, path=pending_path))
    for candidate in candidates:
        if cipher := unwrap_cipher(wrapped_key, candidate.read_key()):
            return cipher, candidate
    raise ConfigurationError(
        f"The encryption key in {source} is wrong for this database. Set {source.variable} or "
        f"{source.variable}_FILE to the key that the database was created with or last rotated to."
    )
