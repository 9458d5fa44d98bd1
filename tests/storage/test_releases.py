"""What users stored with any release must open in this one."""

import json
import shutil

import pytest

from faceverify.model.loading import load_model
from faceverify.service.api_keys import authenticate_key
from faceverify.service.attempts import list_attempts
from faceverify.service.client_lists import list_clients
from faceverify.service.clients import update_client
from faceverify.service.identification import identify_face
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from tests.storage.create_release_fixtures import ENCRYPTION_KEY, RELEASES_DIRECTORY


@pytest.fixture(params=sorted(RELEASES_DIRECTORY.iterdir()), ids=lambda path: path.name)
def release(request):
    return request.param


def read_expected(release):
    return json.loads((release / "expected.json").read_text()), (release / "probe.png").read_bytes()


def check_deployment(deployment, release, other_model_path):
    expected, probe = read_expected(release)
    service = deployment.open_service()
    outcomes = [attempt.outcome for attempt in list_attempts(service, ADMIN).attempts]
    assert outcomes[:3] == ["rejected", "verified", "deleted"]
    assert [item.failed_attempt_count for item in list_clients(service, ADMIN).clients] == [0, 1]
    principal = authenticate_key(service, expected["api_key"])
    for client_id, claim in expected["claims"].items():
        result = verify_claim(service, principal, client_id, probe)
        assert [result.verified, result.similarity] == pytest.approx(claim, abs=1e-3)
    candidates = identify_face(service, ADMIN, probe).candidates
    assert [candidate.client_id for candidate in candidates] == list(expected["claims"])
    [client] = list_clients(service, ADMIN, search="zweite", status="enabled").clients
    assert (client.display_name, client.groups, client.metadata) == (None, [], {})
    assert (principal.groups, principal.expires_at) == ((), None)
    update_client(service, ADMIN, "first", {"enabled": False})
    assert not verify_claim(service, principal, "first", probe).verified
    # A switch reads every crop.
    assert "(4 references)" in deployment.run_command("switch-model", other_model_path).stdout


def test_model_file_opens(release):
    expected, probe = read_expected(release)
    template = load_model(release / "model.npz").create_template(probe)
    assert template == pytest.approx(expected["template"], abs=1e-3)


def test_database_opens(release, sqlite_deployment, other_model_path, tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copyfile(release / "faceverify.sqlite", tmp_path / "data" / "faceverify.db")
    sqlite_deployment.variables = {"encryption_key": ENCRYPTION_KEY}
    check_deployment(sqlite_deployment, release, other_model_path)


def test_backup_restores(release, deployment, other_model_path):
    deployment.variables |= {"encryption_key": ENCRYPTION_KEY, "model": None}
    deployment.run_command("restore", release / "faceverify.backup")
    check_deployment(deployment, release, other_model_path)
