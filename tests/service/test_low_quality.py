import io

import pytest
from PIL import Image, ImageFilter

from faceverify.errors import LowQualityError
from faceverify.service.attempts import list_attempts
from faceverify.service.clients import get_client
from faceverify.service.enrollment import enroll_client
from faceverify.service.identification import identify_face
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from tests.deployments import create_principal
from tests.imaging.scenes import encode_image


@pytest.fixture
def service(sqlite_deployment, people):
    service = sqlite_deployment.open_service(model="default")
    enroll_client(service, ADMIN, "alice", people[0][:3])
    return service


def test_low_quality_is_logged_and_counts_as_no_failure(service, people):
    image = encode_image(Image.open(io.BytesIO(people[0][3])).filter(ImageFilter.GaussianBlur(5)))
    for call in (
        lambda: verify_claim(service, ADMIN, "alice", image),
        lambda: identify_face(service, ADMIN, image),
        lambda: enroll_client(service, ADMIN, "bob", [image], force=True),
    ):
        with pytest.raises(LowQualityError, match=r"low_sharpness.*Hold still"):
            call()
    outcomes = [attempt.outcome for attempt in list_attempts(service, ADMIN).attempts]
    assert outcomes[:2] == ["low_quality"] * 2
    assert get_client(service, ADMIN, "alice").failed_attempt_count == 0


def test_key_without_scores_gets_the_quality_issues(service, people):
    key = create_principal(service, "verify,identify")
    image = encode_image(Image.open(io.BytesIO(people[0][3])).point(lambda level: level // 10))
    assert "low_brightness" in verify_claim(service, key, "alice", image).quality_issues
    assert "low_brightness" in identify_face(service, key, image).quality_issues
