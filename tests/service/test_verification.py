from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from faceverify import errors
from faceverify.model.model import Model
from faceverify.service.api_keys import KeyOptions, authenticate_key, create_api_key, revoke_api_key
from faceverify.service.attempts import list_attempts
from faceverify.service.clients import delete_client, get_client, unlock_client
from faceverify.service.deployment import describe_model
from faceverify.service.enrollment import enroll_client
from faceverify.service.identification import identify_face
from faceverify.service.principal import ADMIN, Scope
from faceverify.service.timing import collect_stages
from faceverify.service.verification import verify_claim
from tests.deployments import create_principal


@pytest.fixture
def genuine_image(service, people):
    enroll_client(service, ADMIN, "alice", people[0][:2])
    return people[0][0]


def submit_claim(service, principal, client_id, image):
    """Return whether the claim was verified, or the code of its error."""
    try:
        return verify_claim(service, principal, client_id, image).verified
    except errors.FaceVerifyError as error:
        return error.code


def get_lock_seconds(service, image):
    with pytest.raises(errors.ClientLockedError) as caught:
        verify_claim(service, ADMIN, "alice", image)
    return caught.value.retry_after_seconds


def test_lock_doubles_up_to_an_hour(service, genuine_image, impostor_image, advance_clock):
    for _ in range(4):
        verify_claim(service, ADMIN, "alice", impostor_image)
    for expected in (30, 60, 120, 240, 480, 960, 1920, 3600, 3600):
        assert not verify_claim(service, ADMIN, "alice", impostor_image).verified
        assert get_lock_seconds(service, genuine_image) == pytest.approx(expected, abs=10)
        advance_clock(expected)
    assert verify_claim(service, ADMIN, "alice", genuine_image).verified
    assert get_client(service, ADMIN, "alice").failed_attempt_count == 0


def test_success_and_unlock_reset_the_count(service, genuine_image, impostor_image):
    images = [impostor_image] * 4 + [genuine_image] + [impostor_image] * 6
    results = [submit_claim(service, ADMIN, "alice", image) for image in images]
    assert results == [False] * 4 + [True] + [False] * 5 + ["client_locked"]
    assert get_client(service, ADMIN, "alice").locked_until is not None
    unlock_client(service, ADMIN, "alice")
    assert [submit_claim(service, ADMIN, "alice", image) for image in images] == results


def test_lockout_can_be_disabled(deployment, genuine_image, impostor_image):
    service = deployment.open_service(max_failed_attempts=0)
    assert [submit_claim(service, ADMIN, "alice", impostor_image) for _ in range(7)] == [False] * 7


def test_image_errors_do_not_count(service, genuine_image):
    blank_image = b"P5 64 64 255 " + bytes(64 * 64)
    results = [submit_claim(service, ADMIN, "alice", image) for image in (b"text", blank_image)]
    assert results == ["invalid_image", "no_face"]
    outcomes = [attempt.outcome for attempt in list_attempts(service, ADMIN).attempts]
    assert outcomes == ["no_face", "invalid_image", "enrolled"]
    assert get_client(service, ADMIN, "alice").failed_attempt_count == 0


def test_concurrent_claims_are_counted_exactly(deployment, service, genuine_image, impostor_image):
    workers = [service, deployment.open_service()] * 12
    kiosk = create_principal(service, "verify", max_failures_per_minute=7)

    def count_results(principal, image, get_client_id):
        def submit(index):
            return submit_claim(workers[index], principal, get_client_id(index), image)

        with ThreadPoolExecutor(24) as executor:
            return Counter(executor.map(submit, range(24)))

    assert count_results(kiosk, genuine_image, lambda _: "alice") == {True: 24}
    assert count_results(ADMIN, impostor_image, lambda _: "alice") == {
        False: 5,
        "client_locked": 19,
    }
    assert count_results(kiosk, impostor_image, str) == {False: 7, "rate_limited": 17}


def test_unknown_id_is_answered_as_a_rejected_claim(service, genuine_image, impostor_image):
    kiosk = create_principal(service, "verify")
    transcripts = []
    for client_id in ("alice", "nobody"):
        with collect_stages() as stage_seconds:
            result = verify_claim(service, kiosk, client_id, impostor_image)
        images = [b"text", *[impostor_image] * 5]
        codes = [submit_claim(service, kiosk, client_id, image) for image in images]
        with pytest.raises(errors.ClientLockedError) as caught:
            verify_claim(service, kiosk, client_id, impostor_image)
        message = str(caught.value).replace(client_id, "")
        transcripts.append(
            (replace(result, client_id="", attempt_id=""), set(stage_seconds), codes, message)
        )
    assert transcripts[0] == transcripts[1]
    assert transcripts[0][0].similarity is transcripts[0][0].threshold is None
    assert describe_model(service, kiosk).client_count is None
    for scopes in ("verify,scores", "verify,manage"):
        principal = create_principal(service, scopes)
        assert submit_claim(service, principal, "nobody", impostor_image) == "client_not_found"


def test_enrollment_clears_an_earlier_lock(service, people):
    kiosk = create_principal(service, "verify")
    results = [submit_claim(service, kiosk, "bob", people[1][0]) for _ in range(6)]
    assert results[-1] == "client_locked"
    enroll_client(service, ADMIN, "bob", people[1][:1])
    assert submit_claim(service, kiosk, "bob", people[1][0]) is True


def test_each_kind_of_failure_counts_against_the_key(
    service, genuine_image, impostor_image, advance_clock
):
    key = create_principal(service, "verify,identify,enroll,scores", max_failures_per_minute=4)
    assert submit_claim(service, key, "alice", impostor_image) is False
    advance_clock(30)
    assert submit_claim(service, key, "nobody", impostor_image) == "client_not_found"
    assert identify_face(service, key, impostor_image).matched_client_id is None
    assert submit_claim(service, key, "alice", genuine_image) is True
    with pytest.raises(errors.DuplicateFaceError):
        enroll_client(service, key, "bob", [genuine_image])
    for operation in (
        lambda: verify_claim(service, key, "alice", genuine_image),
        lambda: identify_face(service, key, genuine_image),
        lambda: enroll_client(service, key, "bob", [impostor_image]),
    ):
        with pytest.raises(errors.RateLimitedError) as caught:
            operation()
        assert caught.value.retry_after_seconds <= 30
    assert submit_claim(service, ADMIN, "alice", genuine_image) is True
    advance_clock(30)
    results = [submit_claim(service, key, "alice", impostor_image) for _ in range(2)]
    assert results == [False, "rate_limited"]


def test_revocation_takes_effect_at_once(deployment, service, genuine_image):
    key = create_api_key(
        service.settings, service.store, ADMIN, KeyOptions("door", [Scope.VERIFY], 0)
    ).key
    principal = authenticate_key(service, key)
    revoke_api_key(service.settings, deployment.open_service().store, ADMIN, "door")
    for unknown_key in (key, "", "\udc80"):
        with pytest.raises(errors.UnauthorizedError):
            authenticate_key(service, unknown_key)
    assert submit_claim(service, principal, "alice", genuine_image) == "unauthorized"


def test_target_far_may_only_be_stricter(service, genuine_image):
    default = verify_claim(service, ADMIN, "alice", genuine_image)
    strict = verify_claim(service, ADMIN, "alice", genuine_image, target_far=1e-5)
    assert strict.threshold > default.threshold
    for target_far in (0.01, 0, float("nan")):
        with pytest.raises(errors.InvalidRequestError, match="target_far"):
            verify_claim(service, ADMIN, "alice", genuine_image, target_far=target_far)


def test_deletion_during_a_claim_wins(service, genuine_image, monkeypatch):
    def delete_then_create_probe(model, image):
        monkeypatch.undo()
        delete_client(service, ADMIN, "alice")
        return model.create_probe(image)

    kiosk = create_principal(service, "verify")
    monkeypatch.setattr(Model, "create_probe", delete_then_create_probe)
    assert not verify_claim(service, kiosk, "alice", genuine_image).verified
    assert all(attempt.similarity is None for attempt in list_attempts(service, ADMIN).attempts)
