from pathlib import Path

import pytest

from faceverify.errors import ConfigurationError
from faceverify.service.deployment import check_readiness
from faceverify.service.enrollment import enroll_client
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from faceverify.storage import rotation
from faceverify.storage.store import open_store


class SimulatedCrashError(Exception):
    pass


def rotate_key_file(deployment):
    with open_store(deployment.create_settings()) as store:
        return rotation.rotate_key_file(store, store.key_source.path)


@pytest.mark.parametrize("step_count", range(6))
def test_interrupted_rotation_loses_no_key(sqlite_deployment, people, monkeypatch, step_count):
    enroll_client(sqlite_deployment.open_service(), ADMIN, "alice", people[0][:1])
    remaining_steps = list(range(step_count))

    def crash_before(function):
        def run_step(*arguments, **options):
            if not remaining_steps:
                raise SimulatedCrashError
            remaining_steps.pop()
            return function(*arguments, **options)

        return run_step

    for name in ("_write_with_owner", "update_deployment", "_finish_rotation"):
        monkeypatch.setattr(rotation, name, crash_before(getattr(rotation, name)))
    with pytest.raises(SimulatedCrashError):
        rotate_key_file(sqlite_deployment)
    monkeypatch.undo()
    assert verify_claim(sqlite_deployment.open_service(), ADMIN, "alice", people[0][0]).verified
    rotate_key_file(sqlite_deployment)
    key = (sqlite_deployment.directory / "data" / "encryption.key").read_text()
    check_readiness(sqlite_deployment.open_service(encryption_key=key))


def test_unreplaceable_key_file_keeps_the_key(sqlite_deployment, monkeypatch):
    def refuse_replacement(*_):
        raise OSError(16, "Device or resource busy")

    sqlite_deployment.open_service()
    key = (sqlite_deployment.directory / "data" / "encryption.key").read_text()
    monkeypatch.setattr(Path, "replace", refuse_replacement)
    with pytest.raises(ConfigurationError, match="--new-key-file"):
        rotate_key_file(sqlite_deployment)
    check_readiness(sqlite_deployment.open_service(encryption_key=key))
