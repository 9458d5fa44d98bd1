from dataclasses import replace

import pytest

from faceverify.administration import model_switch
from faceverify.administration.startup import describe_service
from faceverify.errors import ServiceUnavailableError
from faceverify.model.file_format import save_model
from faceverify.service.client_lists import list_clients
from faceverify.service.deployment import describe_model
from faceverify.service.enrollment import enroll_client
from faceverify.service.identification import identify_face
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from faceverify.storage.schema import crops, reference_images


def assert_recognized(service, client_id, image):
    assert verify_claim(service, ADMIN, client_id, image).similarity > 0.95
    assert identify_face(service, ADMIN, image).matched_client_id == client_id


def shift_projection(model):
    """Return a model with another template_fingerprint and nearly the same templates."""
    feature_mean = model.projection.feature_mean * 1.001
    return replace(model, projection=replace(model.projection, feature_mean=feature_mean))


def test_switch_is_atomic_when_killed(deployment, service, people, other_model, other_model_path):
    enroll_client(service, ADMIN, "alice", people[0][:2])
    function_path = "faceverify.administration.model_switch.replace_templates"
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
    save_model(shift_projection(default_model), tmp_path / "model.npz")
    service = sqlite_deployment.open_service(model="default")
    for index in range(3):
        enroll_client(service, ADMIN, str(index), people[index][:1], force=True)
    sqlite_deployment.run_command("switch-model", tmp_path / "model.npz")
    restarted = sqlite_deployment.open_service(model=None)
    for index in range(3):
        assert verify_claim(restarted, ADMIN, str(index), people[index][0]).verified


@pytest.mark.parametrize("uses_command", [True, False])
def test_new_calibration_needs_no_crop_and_keeps_the_templates(
    deployment, people, aligned_model, tmp_path, uses_command
):
    def read_reference_rows(service):
        with service.store.database.connect() as connection:
            return connection.execute(reference_images.select()).all()

    service = deployment.open_service(save_face_crops=False)
    enroll_client(service, ADMIN, "alice", people[0][:2])
    expected = read_reference_rows(service)
    path = tmp_path / "model.npz"
    model = replace(aligned_model, calibration=replace(aligned_model.calibration, threshold_rank=7))
    save_model(model, path)
    if uses_command:
        assert "1 clients (2 references)" in deployment.run_command("switch-model", path).stdout
    else:
        deployment.open_service(model=str(path))
    restarted = deployment.open_service(model=None)
    assert restarted.model.fingerprint == model.fingerprint != aligned_model.fingerprint
    assert read_reference_rows(restarted) == expected
    assert_recognized(restarted, "alice", people[0][0])
    with pytest.raises(ServiceUnavailableError, match="Restart"):
        verify_claim(service, ADMIN, "alice", people[0][0])


def test_earlier_shipped_model_is_kept_and_its_upgrade_is_named(
    sqlite_deployment, people, default_model, tmp_path
):
    earlier_model = shift_projection(default_model)
    save_model(earlier_model, tmp_path / "earlier.npz")
    service = sqlite_deployment.open_service(model=str(tmp_path / "earlier.npz"))
    enroll_client(service, ADMIN, "alice", people[0][:1])
    service = sqlite_deployment.open_service(model="default")
    state, text = describe_model(service, ADMIN), "\n".join(describe_service(service))
    assert (state.model.fingerprint, state.upgrade_available) == (earlier_model.fingerprint, True)
    assert state.upgrade_command == "faceverify switch-model default"
    assert state.upgrade_command in text
    assert state.model.terms_of_use in text
    sqlite_deployment.run_command("switch-model", "default")
    service = sqlite_deployment.open_service(model=None)
    assert not describe_model(service, ADMIN).upgrade_available
    assert "switch-model" not in "\n".join(describe_service(service))
