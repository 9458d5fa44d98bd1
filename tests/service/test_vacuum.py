import sqlite3
from contextlib import closing

import pytest

from faceverify.administration import maintenance
from faceverify.service.clients import delete_client
from faceverify.service.enrollment import enroll_client
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from faceverify.storage import sqlite
from tests.server import wait_until

STALE_TEXT = "stale-copy-of-a-client-id"


@pytest.mark.parametrize("large_file_bytes", [0, sqlite.LARGE_FILE_BYTES])
def test_deletion_removes_stale_copies_from_unused_space(
    sqlite_deployment, people, monkeypatch, large_file_bytes
):
    monkeypatch.setattr(sqlite, "LARGE_FILE_BYTES", large_file_bytes)
    monkeypatch.setattr(sqlite, "VACUUM_IDLE_SECONDS", 1)
    monkeypatch.setattr(maintenance, "VACUUM_INTERVAL_SECONDS", 0)
    service = sqlite_deployment.open_service()
    database = service.store.database
    enroll_client(service, ADMIN, "alice", people[0][:1])
    enroll_client(service, ADMIN, "bob", people[1][:1])
    # Without secure_delete, a deleted row stays in its page as a rebalanced one can.
    with closing(sqlite3.connect(database.path, autocommit=True)) as connection:
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute("INSERT INTO models VALUES ('a', ?)", [STALE_TEXT])
        connection.execute("DELETE FROM models WHERE fingerprint = 'a'")
    database.erase_deleted_bytes()
    wait_until(lambda: not database.is_erasure_pending)

    def has_stale_text():
        return STALE_TEXT.encode() in database.path.read_bytes()

    # Without a deletion, neither a start nor the periodic task vacuums.
    sqlite_deployment.open_service().store.database.vacuum_database()
    assert has_stale_text()
    delete_client(service, ADMIN, "alice")
    wait_until(lambda: not has_stale_text())
    assert verify_claim(service, ADMIN, "bob", people[1][0]).verified
