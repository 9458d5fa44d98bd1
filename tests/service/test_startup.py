import stat

import pytest

from faceverify import errors
from faceverify.service.api_keys import authenticate_key
from faceverify.service.clients import delete_client
from faceverify.service.deployment import check_readiness
from faceverify.service.enrollment import enroll_client
from faceverify.service.identification import identify_face
from faceverify.service.principal import ADMIN
from faceverify.service.verification import compare_images, verify_claim


def test_generated_files_are_private_and_usable_as_values(sqlite_deployment, people):
    enroll_client(sqlite_deployment.open_service(), ADMIN, "alice", people[0][:1])
    directory = sqlite_deployment.directory / "data"
    assert {stat.S_IMODE(path.stat().st_mode) for path in directory.iterdir()} == {0o600}
    keys = {f"{n}_key": (directory / f"{n}.key").read_text() for n in ("admin", "encryption")}
    service = sqlite_deployment.open_service(**keys)
    assert authenticate_key(service, keys["admin_key"].strip()) == ADMIN
    assert verify_claim(service, ADMIN, "alice", people[0][0]).verified


def test_key_file_from_a_windows_editor(sqlite_deployment, tmp_path):
    sqlite_deployment.open_service(encryption_key="pässword")
    path = tmp_path / "key.txt"
    path.write_bytes("pässword\r\n".encode("utf-8-sig"))
    check_readiness(sqlite_deployment.open_service(encryption_key_file=path))
    for content in (b"", b"one\ntwo\n", "pässword".encode("utf-16")):
        path.write_bytes(content)
        with pytest.raises(errors.ConfigurationError, match="one line of UTF-8"):
            sqlite_deployment.open_service(encryption_key_file=path)


def test_lost_encryption_key_is_not_regenerated(sqlite_deployment):
    sqlite_deployment.open_service()
    path = sqlite_deployment.directory / "data" / "encryption.key"
    path.unlink()
    with pytest.raises(errors.ConfigurationError, match="is missing"):
        sqlite_deployment.open_service()
    assert not path.exists()


def test_wrong_encryption_key_aborts(deployment, service):
    with pytest.raises(errors.ConfigurationError, match="is wrong"):
        deployment.open_service(encryption_key="another key")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"admin_key": "a", "admin_key_file": "b"}, "both set"),
        ({"database_url": "mysql://user:secret@localhost/db"}, "DATABASE_URL is invalid"),
        ({"database_url": "secret"}, "DATABASE_URL is invalid"),
        ({"database_url": "sqlite://"}, "DATABASE_URL is invalid"),
        ({"model": "missing.npz"}, "cannot be read"),
    ],
)
def test_invalid_settings_leave_no_files(sqlite_deployment, changes, message):
    with pytest.raises(errors.FaceVerifyError, match=message) as caught:
        sqlite_deployment.open_service(**changes)
    assert "secret" not in str(caught.value)
    assert not (sqlite_deployment.directory / "data").exists()


def test_postgresql_needs_both_keys(postgres_url, sqlite_deployment):
    for given, missing in (("admin", "ENCRYPTION"), ("encryption", "ADMIN")):
        with pytest.raises(errors.ConfigurationError, match=f"{missing}_KEY is not set"):
            sqlite_deployment.open_service(database_url=postgres_url, **{f"{given}_key": "key"})


def test_database_keeps_its_model(deployment, service, people, other_model_path):
    enroll_client(service, ADMIN, "alice", people[0][:1])
    worker = deployment.open_service(model=None)
    assert worker.model.fingerprint == service.model.fingerprint
    with pytest.raises(errors.ConfigurationError, match="switch-model"):
        deployment.open_service(model=str(other_model_path))


def test_empty_database_accepts_any_model(deployment, service, people, other_model_path):
    enroll_client(deployment.open_service(model=str(other_model_path)), ADMIN, "a", people[0][:1])
    for operation in (
        lambda: check_readiness(service),
        lambda: enroll_client(service, ADMIN, "b", people[1][:1]),
        lambda: verify_claim(service, ADMIN, "a", people[0][0]),
        lambda: identify_face(service, ADMIN, people[0][0]),
        lambda: compare_images(service, people[0][0], people[0][0]),
        lambda: delete_client(service, ADMIN, "a"),
    ):
        with pytest.raises(errors.ServiceUnavailableError, match="another model"):
            operation()
