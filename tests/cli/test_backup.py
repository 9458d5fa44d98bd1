from datetime import UTC, datetime

import pytest

from faceverify.errors import ConfigurationError
from faceverify.service.enrollment import enroll_client
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim


def test_backup_rotation_and_restore_with_key_files(sqlite_deployment, people, tmp_path):
    run_command, backup_path = sqlite_deployment.run_command, tmp_path / "backup"
    assert "no faceverify database" in run_command("backup", backup_path, expected_status=1).stderr
    service = sqlite_deployment.open_service()
    enroll_client(service, ADMIN, "alice", people[0][:1])
    start_date = f"{datetime.now(UTC):%Y-%m-%d}"
    assert "is not included" in run_command("backup", backup_path).stdout
    old_key = (tmp_path / "data" / "encryption.key").read_text()

    stderr = run_command("rotate-encryption-key").stderr
    [retired_path] = (tmp_path / "data").glob("encryption.key.*")
    assert str(retired_path) in stderr
    enroll_client(service, ADMIN, "bob", people[1][:1])
    assert verify_claim(sqlite_deployment.open_service(), ADMIN, "bob", people[1][0]).verified
    with pytest.raises(ConfigurationError, match="is wrong"):
        sqlite_deployment.open_service(encryption_key=old_key)

    target = {"data_dir": tmp_path / "new"}
    assert "is missing" in run_command("restore", backup_path, expected_status=1, **target).stderr
    assert not (tmp_path / "new").exists()
    target["encryption_key_file"] = retired_path
    stdout = run_command("restore", backup_path, **target).stdout
    assert "1 client, 0 API keys" in stdout
    assert start_date in stdout or f"{datetime.now(UTC):%Y-%m-%d}" in stdout
    restored = sqlite_deployment.open_service(model=None, **target)
    assert verify_claim(restored, ADMIN, "alice", people[0][0]).verified


def test_rotation_of_a_key_from_the_environment(deployment, service, people, tmp_path):
    [printed_key] = deployment.run_command("rotate-encryption-key").stdout.splitlines()
    assert "is wrong" in deployment.run_command("rotate-encryption-key", expected_status=1).stderr
    path = tmp_path / "new.key"
    deployment.run_command(
        "rotate-encryption-key", "--new-key-file", path, encryption_key=printed_key
    )
    enroll_client(service, ADMIN, "alice", people[0][:1])
    restarted = deployment.open_service(encryption_key=None, encryption_key_file=path)
    assert verify_claim(restarted, ADMIN, "alice", people[0][0]).verified
