import sqlite3
from contextlib import closing

from faceverify.administration import maintenance
from faceverify.service.clients import delete_client
from faceverify.service.enrollment import enroll_client
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from tests.server import wait_until

STALE_TEXT = "stale-copy-of-a-client-id"


def test_deletion_removes_stale_copies_from_unused_space(sqlite_deployment, people, monkeypatch):
    monkeypatch.setattr(maintenance, "VACUUM_INTERVAL_SECONDS", 0)
    service = sqlite_deployment.open_service()
    database = service.store.database
    enroll_client(service, ADMIN, "alice", people[0][:1])
    enroll_client(service, ADMIN, "bob", people[1][:1])
    # Without secure_delete, a deleted row stays in its page as a rebalanced one can.
    with closing(sqlite3.connect(database.path, autocommit=True)) as connection:
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute("INSERT INTO api_keys VALUES (x'00', 'a', ?, 0, 0, x'')", [STALE_TEXT])
        connection.execute("DELETE FROM api_keys")
    database.erase_deleted_bytes()
    wait_until(lambda: not database.is_erasure_pending)

    def has_stale_text():
        return STALE_TEXT.encode() in database.path.read_bytes()

    assert has_stale_text()
    delete_client(service, ADMIN, "alice")
    wait_until(lambda: not has_stale_text())
    assert verify_claim(service, ADMIN, "bob", people[1][0]).verified
