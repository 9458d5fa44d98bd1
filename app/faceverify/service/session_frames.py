"""One frame of a liveness session: judge it without a lock, then store the new state.

A session counts as a failure from its first turn on, and is taken off the counts if it passes. So
neither abandoning sessions nor running many at once gets past the lockout or the key's limit.
"""

import time
from dataclasses import dataclass, replace

from faceverify.decision.liveness import Prompt
from faceverify.errors import (
    ClientLockedError,
    ClientNotFoundError,
    DamagedRecordError,
    RateLimitedError,
    UnauthorizedError,
)
from faceverify.service.api_keys import find_principal
from faceverify.service.claims import StaleReadError, begin_attempt, record_refusals
from faceverify.service.failure_limits import count_key_failure
from faceverify.service.frames import Frame, judge_frame, read_frame
from faceverify.service.principal import Principal
from faceverify.service.results import Action, SessionProgress, SessionStatus
from faceverify.service.session_endings import (
    change_session,
    decide_session,
    end_session,
    fail_challenge,
)
from faceverify.service.session_state import SessionState, deserialize_state, serialize_state
from faceverify.service.sessions import get_status
from faceverify.service.state import Service
from faceverify.service.timing import measure_stage
from faceverify.service.verification import check_claim_preconditions, load_claim
from faceverify.storage.claims import count_client_failure
from faceverify.storage.database import WriteMode
from faceverify.storage.sessions import (
    SessionRow,
    decrypt_state,
    encrypt_state,
    read_session_by_token,
)


@dataclass(frozen=True)
class OpenSession:
    """A session whose token was checked, and the key that created it."""

    row: SessionRow
    token: str
    principal: Principal


def open_session(service: Service, session_id: str, token: str) -> OpenSession:
    row = read_session_by_token(service.store, session_id, token)
    principal = find_principal(service, row.key_digest) if row else None
    if not row or not principal:
        raise UnauthorizedError(
            "The token is not this session's, or the session or its API key no longer exists. "
            "Send 'Authorization: Bearer TOKEN', with the token from POST /v1/sessions."
        )
    return OpenSession(row, token, principal)


def submit_frame(
    service: Service, session: OpenSession, image: bytes
) -> tuple[SessionProgress, str | None]:
    """Return the response, and the session's outcome if this frame ended it."""
    frame, row, prompt, outcome = None, session.row, Prompt.FACE_CAMERA, None
    # A pending session has no state while another frame's request makes its claim.
    while get_status(row) is SessionStatus.PENDING and row.encrypted_state:
        with measure_stage("image"):
            frame = frame or read_frame(service, image)
        try:
            row, prompt = _advance_session(service, session, row.encrypted_state, frame)
        except StaleReadError:
            session = open_session(service, row.session_id, session.token)
            row = session.row
        else:
            outcome = None if row.status == SessionStatus.PENDING else row.outcome
            break
    status = get_status(row)
    issues = frame.quality_issues if frame else ()
    progress = SessionProgress(
        status,
        prompt if status is SessionStatus.PENDING else None,
        # The pose is the prompt's concern.
        tuple(issue for issue in issues if issue != "extreme_pose"),
        frame.box if frame else None,
    )
    return progress, outcome


def _advance_session(
    service: Service, session: OpenSession, encrypted_state: bytes, frame: Frame
) -> tuple[SessionRow, Prompt]:
    row, principal = session.row, session.principal
    try:
        state = deserialize_state(decrypt_state(service.store, session.token, encrypted_state))
    except DamagedRecordError:
        # After a switch of the model, whose templates the state holds.
        return end_session(service, row, SessionStatus.EXPIRED), Prompt.FACE_CAMERA
    with measure_stage("decision"):
        enrolled_id = row.client_id if row.action == Action.ENROLL else None
        state = judge_frame(service, state, frame, enrolled_id)
    challenge = state.challenge
    if challenge.has_passed:
        row = decide_session(service, principal, row, state)
    elif challenge.failure and challenge.has_started:
        row = fail_challenge(service, principal, row, challenge.failure)
    elif challenge.failure:
        # No face was ever usable, which counts as no failure, as in a single image.
        row = end_session(service, row, SessionStatus.EXPIRED)
    elif challenge.has_started and row.failure_counted_at is None:
        row = _reveal_first_turn(service, session, state)
    else:
        ciphertext = encrypt_state(service.store, session.token, serialize_state(state))
        with measure_stage("database"), service.store.begin_write(mode=WriteMode.CLAIM) as write:
            row = change_session(write, row, encrypted_state=ciphertext)
    return row, challenge.prompt or Prompt.FACE_CAMERA


def _reveal_first_turn(service: Service, session: OpenSession, state: SessionState) -> SessionRow:
    row, principal, client_id = session.row, session.principal, session.row.client_id
    is_claim = row.action == Action.VERIFY
    target = load_claim(service, principal, client_id) if client_id and is_claim else None
    lockout_id = target.lockout_id if target else None
    try:
        with (
            record_refusals(service, principal, Action(row.action), client_id),
            begin_attempt(service, principal, lockout_id or client_id) as (transaction, claim),
        ):
            now = time.time()
            if target:
                check_claim_preconditions(service, principal, target, claim)
                if service.settings.max_failed_attempts:
                    count_client_failure(transaction, target.lockout_id, claim, now)
            data = serialize_state(
                replace(state, previous_failed_at=claim.failed_at, lockout_id=lockout_id)
            )
            ciphertext = encrypt_state(service.store, session.token, data)
            started = change_session(
                transaction, row, encrypted_state=ciphertext, failure_counted_at=now
            )
            count_key_failure(transaction, principal, now)
            return started
    except (ClientLockedError, ClientNotFoundError, RateLimitedError) as error:
        return end_session(service, row, SessionStatus.FAILED, outcome=error.code)
