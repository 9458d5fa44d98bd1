"""Locked, rate-limited and unreadable claims, and a clock that was wrong."""

import time
from collections import Counter
from threading import Event

import pytest

from faceverify import errors
from faceverify.administration.maintenance import delete_expired_rows
from faceverify.service.attempts import list_attempts
from faceverify.service.clients import unlock_client
from faceverify.service.deployment import describe_model
from faceverify.service.enrollment import enroll_client
from faceverify.service.failure_limits import MAX_LOGGED_REFUSALS_PER_MINUTE
from faceverify.service.identification import identify_face
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from tests.deployments import create_principal

DAY_SECONDS = 86_400


@pytest.fixture
def genuine_image(service, people):
    enroll_client(service, ADMIN, "alice", people[0][:2])
    return people[0][0]


def lock_client(service, principal, impostor_image):
    for _ in range(service.settings.max_failed_attempts):
        assert not verify_claim(service, principal, "alice", impostor_image).verified


def count_outcomes(service):
    return Counter(item.outcome for item in list_attempts(service, ADMIN, limit=1000).attempts)


def test_identify_matches_no_locked_client(service, genuine_image, impostor_image):
    lock_client(service, ADMIN, impostor_image)
    assert identify_face(service, ADMIN, genuine_image).matched_client_id is None
    attempt = list_attempts(service, ADMIN).attempts[0]
    assert (attempt.action, attempt.outcome) == ("identify", "client_locked")
    unlock_client(service, ADMIN, "alice")
    assert identify_face(service, ADMIN, genuine_image).matched_client_id == "alice"


def test_refusals_count_against_the_key_and_are_logged_within_a_quota(
    service, genuine_image, impostor_image, monkeypatch
):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    key = create_principal(service, "verify", max_failures_per_minute=8)
    lock_client(service, key, impostor_image)
    codes = Counter()
    for _ in range(40):
        with pytest.raises(errors.RetryableError) as caught:
            verify_claim(service, key, "alice", genuine_image)
        codes[caught.value.code] += 1
        with pytest.raises(errors.InvalidImageError):
            identify_face(service, ADMIN, b"text")
    assert codes == {"client_locked": 3, "rate_limited": 37}
    outcomes = count_outcomes(service)
    assert outcomes["rate_limited"] == outcomes["invalid_image"] == MAX_LOGGED_REFUSALS_PER_MINUTE


def test_failures_under_a_clock_that_was_ahead_lock_nothing(
    service, genuine_image, impostor_image, advance_clock
):
    key = create_principal(service, "verify", max_failures_per_minute=5)
    advance_clock(DAY_SECONDS)
    lock_client(service, key, impostor_image)
    advance_clock(-DAY_SECONDS)
    assert verify_claim(service, key, "alice", genuine_image).verified
    [attempt] = list_attempts(service, ADMIN, outcome=["verified"]).attempts
    assert attempt.created_at.timestamp() == pytest.approx(time.time(), abs=600)


@pytest.mark.parametrize("downtime_days", [0, 3])
def test_start_with_a_clock_a_year_ahead_deletes_nothing(
    service, genuine_image, advance_clock, downtime_days
):
    for days in (downtime_days, 365, 0.5, -365):
        advance_clock(days * DAY_SECONDS)
        delete_expired_rows(service, Event())
    assert count_outcomes(service) == {"enrolled": 1}


def test_verify_key_learns_no_client_count(service, genuine_image):
    state = describe_model(service, create_principal(service, "verify"))
    assert state.client_count is state.calibration.sample_size is None
    assert describe_model(service, ADMIN).calibration.sample_size == 1


def test_advice_for_a_missing_scope_keeps_the_others(service, genuine_image, people):
    with pytest.raises(errors.ForbiddenError, match=r"--scopes enroll,manage$"):
        enroll_client(service, create_principal(service, "enroll"), "alice", people[0][2:3])
