import pytest

from faceverify import errors
from faceverify.service.enrollment import enroll_client
from faceverify.service.identification import identify_face
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from faceverify.storage import backup
from faceverify.storage.backup import create_backup, read_table_pages, restore_backup
from faceverify.storage.schema import metadata
from tests.deployments import create_principal


@pytest.fixture(params=["sqlite", "postgresql"])
def target_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'restored.db'}"
    return request.getfixturevalue("create_postgres_database")()


@pytest.fixture
def backup_path(service, people, tmp_path):
    enroll_client(service, ADMIN, "alice-7f3a9c", people[0][:2])
    enroll_client(service, ADMIN, "Zoë", people[1][:1])
    verify_claim(service, create_principal(service, "verify", 5), "Zoë", people[0][0])
    create_backup(service.store, tmp_path / "backup")
    return tmp_path / "backup"


def read_rows(service):
    with service.store.database.connect() as connection:
        return {
            table.name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for table in metadata.sorted_tables
            if table.name != "deployment"
        }


def test_backup_moves_between_databases(
    target_url, deployment, service, backup_path, people, monkeypatch
):
    monkeypatch.setattr(backup, "_PAGE_SIZE", 2)
    create_backup(service.store, backup_path)
    assert b"alice-7f3a9c" not in backup_path.read_bytes()
    summary = restore_backup(deployment.create_settings(database_url=target_url), backup_path)
    assert summary.describe_counts() == "2 clients, 1 API key, 3 attempts"
    restored = deployment.open_service(database_url=target_url, model=None)
    assert read_rows(restored) == read_rows(service)
    enroll_client(restored, ADMIN, "carol", people[2][:1], force=True)
    assert identify_face(restored, ADMIN, people[1][0]).matched_client_id == "Zoë"


def test_backup_is_one_state(deployment, service, backup_path, people, tmp_path, monkeypatch):
    def write_then_read(connection, table):
        enroll_client(service, ADMIN, table.name, people[2][:1], force=True)
        return read_table_pages(connection, table)

    expected = read_rows(service)
    monkeypatch.setattr(backup, "read_table_pages", write_then_read)
    create_backup(service.store, backup_path)
    target = {"database_url": f"sqlite:///{tmp_path / 'restored.db'}"}
    restore_backup(deployment.create_settings(**target), backup_path)
    assert read_rows(deployment.open_service(**target)) == expected


def test_damaged_backup_restores_nothing(target_url, deployment, backup_path):
    content = backup_path.read_bytes()
    settings = deployment.create_settings(database_url=target_url)
    end_frame_size = 32
    for damaged in (
        b"",
        content[:30],
        content[:-1],
        content[:-end_frame_size],
        content[:-100] + bytes([content[-100] ^ 1]) + content[-99:],
        content.replace(b'"created_at": "2', b'"created_at": "1', 1),
    ):
        backup_path.write_bytes(damaged)
        with pytest.raises(errors.BackupError, match=r"damaged|not a backup"):
            restore_backup(settings, backup_path)
    backup_path.write_bytes(content)
    assert restore_backup(settings, backup_path).client_count == 2


def test_restore_refuses_data_and_wrong_keys(deployment, service, backup_path):
    expected = read_rows(service)
    for changes, message in (
        ({}, "never overwrites"),
        ({"encryption_key": "another key"}, "is wrong"),
        ({"encryption_key": None, "encryption_key_file": backup_path.parent / "key"}, "is missing"),
    ):
        with pytest.raises(errors.BackupError, match=message):
            restore_backup(deployment.create_settings(**changes), backup_path)
    assert read_rows(service) == expected
    assert not (backup_path.parent / "key").exists()


def test_service_on_an_empty_database_notices_a_restore(
    target_url, deployment, backup_path, people
):
    running = deployment.open_service(database_url=target_url)
    restore_backup(deployment.create_settings(database_url=target_url), backup_path)
    with pytest.raises(errors.ServiceUnavailableError, match="restored"):
        enroll_client(running, ADMIN, "carol", people[2][:1])


def test_backup_replaces_no_other_file(sqlite_deployment, tmp_path):
    store = sqlite_deployment.open_service().store
    other_store = sqlite_deployment.open_service(data_dir=tmp_path / "other").store
    create_backup(other_store, tmp_path / "other.backup")
    for path in (tmp_path / "other.backup", tmp_path, *(tmp_path / "data").iterdir()):
        with pytest.raises(errors.BackupError, match="exists"):
            create_backup(store, path)
    with pytest.raises(errors.BackupError, match="Cannot write"):
        create_backup(store, tmp_path / "missing" / "backup")
