"""A deployment on release 0.1.0's `default` model keeps working, and can switch to this one's."""

import subprocess
from pathlib import Path

import pytest

from faceverify.service.deployment import describe_model
from faceverify.service.enrollment import enroll_client
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim

RELEASED_MODEL = "2ba44f4:models/faceverify_models/default.npz"


@pytest.fixture
def released_model_path(tmp_path):
    command = ["git", "-C", Path(__file__).parent, "show", RELEASED_MODEL]
    result = subprocess.run(command, capture_output=True)
    if result.returncode:
        pytest.skip(f"this clone's history lacks {RELEASED_MODEL}")
    (tmp_path / "released.npz").write_bytes(result.stdout)
    return tmp_path / "released.npz"


def test_deployment_works_before_and_after_the_switch(
    sqlite_deployment, released_model_path, people
):
    def assert_decisions(service):
        for index, images in enumerate(people[:4]):
            results = [verify_claim(service, ADMIN, str(other), images[0]) for other in range(4)]
            assert [result.verified for result in results] == [other == index for other in range(4)]

    service = sqlite_deployment.open_service(model=str(released_model_path))
    for index, images in enumerate(people[:4]):
        enroll_client(service, ADMIN, str(index), images[:2])
    service = sqlite_deployment.open_service(model=None)
    assert_decisions(service)
    assert service.model.calibration.pair_margins is not None
    state = describe_model(service, ADMIN)
    assert (state.upgrade_available, state.model.terms_of_use) == (True, "Apache-2.0")

    assert "(8 references)" in sqlite_deployment.run_command("switch-model", "default").stdout
    service = sqlite_deployment.open_service(model=None)
    assert_decisions(service)
    state = describe_model(service, ADMIN)
    assert not state.upgrade_available
    assert "CelebA" in state.model.terms_of_use
    assert "--model sface" in state.model.terms_of_use
