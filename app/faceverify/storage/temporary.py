"""A private copy of a deployment, which vanishes with its process even after SIGKILL."""

import sqlite3
from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import Connection, QueuePool, Table

from faceverify.storage.backup import insert_page, read_table_pages
from faceverify.storage.database import Database, WriteMode, create_autocommit_engine
from faceverify.storage.deployment import insert_deployment, read_deployment
from faceverify.storage.encryption import generate_cipher
from faceverify.storage.key_files import KeySource
from faceverify.storage.migrations import upgrade_schema
from faceverify.storage.store import Store


class TemporaryDatabase(Database):
    """SQLite's database without a name. It has one connection, so transactions cannot nest."""

    is_remote = False
    _BEGIN_SNAPSHOT = "BEGIN"

    def __init__(self) -> None:
        engine = create_autocommit_engine(
            "sqlite://",
            creator=lambda: sqlite3.connect("", check_same_thread=False),
            poolclass=QueuePool,
            pool_size=1,
            max_overflow=0,
        )
        super().__init__("(temporary copy)", engine, engine)
        with self.begin_write() as connection:
            upgrade_schema(connection)

    def _begin_write(
        self, connection: Connection, mode: WriteMode, client_hash: int | None
    ) -> None:
        connection.exec_driver_sql("BEGIN")


def copy_store(original: Store, tables: Iterable[Table]) -> Store:
    database = TemporaryDatabase()
    with original.database.begin_snapshot() as source, database.begin_write() as target:
        for table in tables:
            for page in read_table_pages(source, table):
                insert_page(target, table, table.columns.keys(), page)
    return replace(original, database=database)


def create_empty_store() -> Store:
    database = TemporaryDatabase()
    with database.begin_write() as connection:
        insert_deployment(connection, b"")
        deployment_id = read_deployment(connection).deployment_id
    return Store(database, generate_cipher(), KeySource(""), deployment_id, None)
