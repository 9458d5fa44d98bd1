"""Damaged files, URLs, and what a killed command leaves behind."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import exc, make_url

from faceverify import errors
from faceverify.service.deployment import check_readiness
from faceverify.service.enrollment import enroll_client
from faceverify.service.principal import ADMIN
from faceverify.storage import sqlite
from faceverify.storage.clients import insert_client
from faceverify.storage.store import open_store
from tests.deployments import ADMIN_KEY, ENCRYPTION_KEY, create_principal


def test_truncated_file_is_no_new_deployment(sqlite_deployment, monkeypatch):
    monkeypatch.setattr(sqlite, "_CREATION_TIMEOUT_SECONDS", 0)
    with open_store(sqlite_deployment.create_settings(), create=True) as store:
        assert store.is_new
    store.database.path.write_bytes(b"")
    with pytest.raises(errors.ConfigurationError, match="faceverify restore"):
        sqlite_deployment.open_service()
    assert store.database.path.stat().st_size == 0


@pytest.mark.parametrize(
    "name",
    ["attempts", "ix_attempts_client_hash", "api_keys", "lockouts", "clients", "reference_images"],
)
def test_corrupt_page_fails_readiness(sqlite_deployment, people, name):
    service = sqlite_deployment.open_service()
    enroll_client(service, ADMIN, "alice", people[0][:1])
    create_principal(service, "verify")
    check_readiness(service)
    sqlite_deployment.stack.close()
    path = service.store.database.path
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT rootpage FROM sqlite_schema WHERE name = ?"
        [page_number] = connection.execute(query, [name]).fetchone()
    with path.open("r+b") as file:
        file.seek((page_number - 1) * 4096)
        file.write(b"\xff" * 4096)
    with service.store, pytest.raises(errors.DatabaseUnavailableError):
        check_readiness(service)


def test_constraint_violation_is_not_unavailability(service, people):
    enroll_client(service, ADMIN, "alice", people[0][:1])
    with pytest.raises(exc.IntegrityError), service.store.begin_write() as transaction:
        insert_client(transaction, "alice")


def test_checkpoint_excludes_the_writes_of_other_processes(sqlite_deployment, monkeypatch):
    """Before SQLite 3.51.3, a write during another connection's checkpoint could be lost."""

    def write_during_checkpoint(connection):
        with pytest.raises(errors.DatabaseUnavailableError, match="lock"), other.begin_write():
            pass
        results.append("excluded")
        return True

    results = []
    with open_store(sqlite_deployment.create_settings(), create=True) as store:
        other = sqlite.SQLiteDatabase(store.database.path, 0.05)
        monkeypatch.setattr(sqlite, "_truncate_wal", write_during_checkpoint)
        with closing(other):
            store.database.erase_deleted_bytes()
    assert results == ["excluded"]


def test_url_with_several_hosts_and_no_prepared_statement(postgres_url, sqlite_deployment):
    url = make_url(postgres_url)
    address, password = f"{url.host}:{url.port}", url.password or "secret"
    service = sqlite_deployment.open_service(
        database_url=f"postgres://{url.username}:{password}@{address},{address}/{url.database}",
        admin_key=ADMIN_KEY,
        encryption_key=ENCRYPTION_KEY,
    )
    assert f":{password}@" not in service.store.database.location
    with service.store.database.connect() as connection:
        query = "SELECT count(*) FROM pg_prepared_statements"
        assert [connection.exec_driver_sql(query).scalar() for _ in range(10)] == [0] * 10


@pytest.mark.skipif(sys.platform != "linux", reason="needs files without a name")
def test_killed_commands_leave_no_copy(
    sqlite_deployment, people, orl_directory, tmp_path, monkeypatch
):
    enroll_client(sqlite_deployment.open_service(), ADMIN, "alice", people[0][:1])
    (directory := tmp_path / "output").mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    kill_command = sqlite_deployment.kill_command
    kill_command("faceverify.storage.backup_format._encode_frame", 3, "backup", directory / "file")
    arguments = ("import", orl_directory, "--dry-run", "--force")
    kill_command("faceverify.service.enrollment.insert_reference", 2, *arguments)
    assert list(directory.iterdir()) == []


def test_key_files_need_no_hard_links(sqlite_deployment, tmp_path, monkeypatch):
    def refuse_link(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse_link)
    sqlite_deployment.open_service(key_dir=tmp_path / "keys")
    assert {path.name for path in (tmp_path / "keys").iterdir()} == {"admin.key", "encryption.key"}
