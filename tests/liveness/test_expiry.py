"""What the database keeps of a session, and for how long."""

import time
from types import SimpleNamespace

import pytest

from faceverify.errors import DamagedRecordError, SessionNotFoundError
from faceverify.service import sessions
from faceverify.service.attempts import list_attempts
from faceverify.service.clients import get_client
from faceverify.service.enrollment import enroll_client
from faceverify.service.principal import ADMIN
from faceverify.service.results import Action
from faceverify.service.session_frames import open_session, submit_frame
from faceverify.storage.sessions import decrypt_state, read_session
from tests.heads import follow_prompts


@pytest.fixture
def service(deployment, alice):
    service = deployment.open_service(model="default")
    enroll_client(service, ADMIN, "alice", [alice[0]])
    return service


def send_frames(service, frame_count, head):
    created = sessions.create_session(service, ADMIN, Action.VERIFY, "alice")
    actor, prompt = follow_prompts(head), "face_camera"
    for _ in range(frame_count):
        session = open_session(service, created.session_id, created.token)
        if not (prompt := submit_frame(service, session, actor(prompt))[0].prompt):
            break
    return created


@pytest.mark.parametrize(("frame_count", "expected_count"), [(1, 0), (3, 1)])
@pytest.mark.parametrize("clock_shift", [121, -86_400])
def test_abandoned_session_expires_and_counts_if_a_turn_was_revealed(
    service, alice, monkeypatch, frame_count, expected_count, clock_shift
):
    created = send_frames(service, frame_count, alice)
    shifted_time = time.time() + clock_shift
    monkeypatch.setattr(sessions, "time", SimpleNamespace(time=lambda: shifted_time))
    session = open_session(service, created.session_id, created.token)
    assert submit_frame(service, session, alice[0])[0].status == "expired"
    for _ in range(2):
        sessions.expire_sessions(service)
    assert get_client(service, ADMIN, "alice").failed_attempt_count == expected_count
    outcomes = [attempt.outcome for attempt in list_attempts(service, ADMIN).attempts]
    assert outcomes.count("liveness_failed") == expected_count
    row = read_session(service.store, created.session_id)
    assert row is None or row.encrypted_state is None

    shifted_time += sessions.RESULT_RETENTION_SECONDS
    sessions.delete_old_sessions(service)
    with pytest.raises(SessionNotFoundError):
        sessions.get_session(service, ADMIN, created.session_id)


def test_state_needs_the_token_and_is_erased_at_the_end(service, alice):
    pending, ended = send_frames(service, 3, alice), send_frames(service, 100, alice)
    row = read_session(service.store, pending.session_id)
    assert b"turns" in decrypt_state(service.store, pending.token, row.encrypted_state)
    with pytest.raises(DamagedRecordError):
        decrypt_state(service.store, ended.token, row.encrypted_state)
    row = read_session(service.store, ended.session_id)
    assert (row.status, row.encrypted_state) == ("succeeded", None)
