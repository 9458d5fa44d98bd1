from dataclasses import replace

import pytest

from faceverify.administration import model_switch
from faceverify.errors import ServiceUnavailableError
from faceverify.model.file_format import save_model
from faceverify.service.clients import list_clients
from faceverify.service.enrollment import enroll_client
from faceverify.service.identification import identify_face
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from faceverify.storage.schema import crops


def assert_recognized(service, client_id, image):
    assert verify_claim(service, ADMIN, client_id, image).similarity > 0.95
    assert identify_face(service, ADMIN, image).matched_client_id == client_id


def test_switch_is_atomic_when_killed(deployment, service, people, other_model, other_model_path):
    enroll_client(service, ADMIN, "alice", people[0][:2])
    function_path = "faceverify.administration.model_switch.replace_model"
    deployment.kill_command(function_path, 1, "switch-model", other_model_path)
    assert_recognized(service, "alice", people[0][0])
    result = deployment.run_command("switch-model", other_model_path)
    assert "1 clients (2 references)" in result.stdout
    with pytest.raises(ServiceUnavailableError, match="Restart"):
        verify_claim(service, ADMIN, "alice", people[0][0])
    restarted = deployment.open_service(model=None)
    assert restarted.model.fingerprint == other_model.fingerprint
    assert_recognized(restarted, "alice", people[0][0])
    assert "already uses" in deployment.run_command("switch-model", other_model_path).stdout
    deployment.run_command("switch-model", deployment.variables["model"])
    assert_recognized(service, "alice", people[0][0])


def test_switch_includes_concurrent_changes(
    deployment, service, people, other_model_path, monkeypatch
):
    """Each pass that runs without the lock misses one change."""
    changes = [
        lambda: enroll_client(service, ADMIN, "carol", people[2][:1], force=True),
        lambda: enroll_client(service, ADMIN, "alice", people[1][:1], replace=True),
    ]
    read_image_ids = model_switch.read_image_ids

    def read_then_change(connection):
        image_ids = read_image_ids(connection)
        if changes:
            changes.pop()()
        return image_ids

    enroll_client(service, ADMIN, "alice", people[0][:2])
    monkeypatch.setattr(model_switch, "read_image_ids", read_then_change)
    deployment.run_command("switch-model", other_model_path)
    restarted = deployment.open_service(model=None)
    assert_recognized(restarted, "alice", people[1][0])
    assert_recognized(restarted, "carol", people[2][0])


def test_missing_crops_need_force(deployment, service, people, other_model_path):
    without_crops = deployment.open_service(save_face_crops=False)
    enroll_client(service, ADMIN, "damaged", people[3][:1])
    with service.store.database.begin_write() as connection:
        connection.execute(crops.update().values(encrypted_crop=b"damaged"))
    enroll_client(service, ADMIN, "complete", people[0][:1], force=True)
    enroll_client(service, ADMIN, "partial", people[1][:1], force=True)
    enroll_client(without_crops, ADMIN, "partial", people[1][1:2], force=True)
    enroll_client(without_crops, ADMIN, "missing", people[2][:1], force=True)
    stderr = deployment.run_command("switch-model", other_model_path, expected_status=1).stderr
    names = ("complete", "damaged", "partial", "missing")
    assert [name for name in names if repr(name) in stderr] == list(names[1:])
    assert_recognized(service, "missing", people[2][0])
    deployment.run_command("switch-model", other_model_path, "--force")
    restarted = deployment.open_service(model=None)
    page = list_clients(restarted, ADMIN)
    assert [(c.client_id, c.reference_count) for c in page.clients] == [
        ("complete", 1),
        ("partial", 1),
    ]
    assert page.client_count == 2
    assert_recognized(restarted, "partial", people[1][0])


def test_detected_crops_do_not_pass_as_aligned(sqlite_deployment, people, aligned_model_path):
    enroll_client(sqlite_deployment.open_service(model="default"), ADMIN, "alice", people[0][:2])
    result = sqlite_deployment.run_command("switch-model", aligned_model_path, expected_status=1)
    assert "--aligned" in result.stderr


def test_crops_are_aligned_anew(sqlite_deployment, people, default_model, tmp_path):
    calibration = replace(default_model.calibration, mismatch_threshold=-1.0)
    save_model(replace(default_model, calibration=calibration), tmp_path / "model.npz")
    service = sqlite_deployment.open_service(model="default")
    for index in range(3):
        enroll_client(service, ADMIN, str(index), people[index][:1], force=True)
    sqlite_deployment.run_command("switch-model", tmp_path / "model.npz")
    restarted = sqlite_deployment.open_service(model=None)
    for index in range(3):
        assert verify_claim(restarted, ADMIN, str(index), people[index][0]).verified
