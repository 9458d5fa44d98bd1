"""Creating, reading and expiring liveness sessions."""

import hmac
import secrets
import time
from datetime import UTC, datetime

from faceverify.client_ids import normalize_client_id
from faceverify.decision.liveness import ChallengeFailure, create_challenge
from faceverify.errors import InvalidRequestError, RateLimitedError, SessionNotFoundError
from faceverify.service.attempts import record_attempt
from faceverify.service.claims import begin_attempt, record_refusals
from faceverify.service.enrollment_plan import check_group_access
from faceverify.service.principal import Principal, Scope
from faceverify.service.results import Action, NewSession, Outcome, SessionResult, SessionStatus
from faceverify.service.session_state import SessionState, serialize_state
from faceverify.service.state import Service
from faceverify.service.verification import check_claim_preconditions, load_claim
from faceverify.storage.client_records import read_display_name
from faceverify.storage.database import WriteMode
from faceverify.storage.sessions import (
    SessionRow,
    compute_token_digest,
    count_pending_sessions,
    delete_ended_sessions,
    encrypt_state,
    insert_session,
    read_overdue_sessions,
    read_session,
    update_session,
)

SESSION_SECONDS = 120
RESULT_RETENTION_SECONDS = 600
MAX_PENDING_COUNT = 200
# A session that ends later than this was created under a clock that has since been corrected.
MAX_REMAINING_SECONDS = SESSION_SECONDS + 10


def create_session(
    service: Service,
    principal: Principal,
    action: Action,
    client_id: str | None,
    *,
    replace: bool = False,
    force: bool = False,
) -> NewSession:
    """Refuse now what the action itself would refuse, so that nobody turns their head in vain."""
    principal.require_scope(Scope(action), f"action={action}")
    _check_request(service, action, client_id, has_options=replace or force)
    if force:
        principal.require_scope(Scope.MANAGE, "force=true")
    client_id = None if client_id is None else normalize_client_id(client_id)
    token, key_digest = f"fvs_{secrets.token_hex(32)}", _get_key_digest(service, principal)
    state = SessionState(create_challenge(), replace, force)
    row = SessionRow(
        secrets.token_hex(16),
        compute_token_digest(service.store.cipher, token),
        key_digest,
        principal.key_name,
        action.value,
        client_id,
        time.time() + SESSION_SECONDS,
        encrypt_state(service.store, token, serialize_state(state)),
    )
    target = (
        load_claim(service, principal, client_id) if client_id and action is Action.VERIFY else None
    )
    lockout_id = target.lockout_id if target else client_id
    # DURABLE excludes other creations, which makes the count exact.
    with (
        record_refusals(service, principal, action, client_id),
        begin_attempt(service, principal, lockout_id, mode=WriteMode.DURABLE) as (
            transaction,
            claim,
        ),
    ):
        if target:
            check_claim_preconditions(service, principal, target, claim)
        elif client_id and claim.is_enrolled:
            check_group_access(transaction, principal, client_id)
            principal.require_scope(Scope.MANAGE, f"Changing the enrolled client {client_id!r}")
        if count_pending_sessions(transaction, key_digest) >= MAX_PENDING_COUNT:
            raise RateLimitedError(
                f"The API key {principal.key_name!r} has {MAX_PENDING_COUNT} pending sessions, "
                f"which is the limit. Each expires after {SESSION_SECONDS} seconds.",
                retry_after_seconds=10,
            )
        insert_session(transaction, row)
    return NewSession(row.session_id, token, datetime.fromtimestamp(row.expires_at, UTC))


def get_session(service: Service, principal: Principal, session_id: str) -> SessionResult:
    row = read_session(service.store, session_id)
    if row is None or not hmac.compare_digest(row.key_digest, _get_key_digest(service, principal)):
        raise SessionNotFoundError(
            f"The key {principal.key_name!r} has no session {session_id[:64]!r}. A result is kept "
            f"for {RESULT_RETENTION_SECONDS // 60} minutes after expires_at."
        )
    status = get_status(row)
    reasons = {SessionStatus.FAILED: row.outcome, SessionStatus.EXPIRED: "expired"}
    is_verified = status is SessionStatus.SUCCEEDED and row.action != Action.ENROLL
    display_name = None
    if is_verified and row.client_id:
        with service.store.begin_snapshot() as transaction:
            display_name = read_display_name(transaction, row.client_id)
    return SessionResult(
        status,
        Action(row.action),
        row.client_id,
        display_name,
        is_verified,
        reasons.get(status),
        ChallengeFailure(row.challenge_failure) if row.challenge_failure else None,
        row.attempt_id,
        principal.redact_score(row.similarity),
        principal.redact_score(row.threshold),
    )


def get_status(row: SessionRow) -> SessionStatus:
    is_overdue = not 0 < row.expires_at - time.time() <= MAX_REMAINING_SECONDS
    is_expired = is_overdue and row.status == SessionStatus.PENDING
    return SessionStatus.EXPIRED if is_expired else SessionStatus(row.status)


def expire_sessions(service: Service) -> None:
    """Erase the state of overdue sessions, and log those that were abandoned after a prompt."""
    now = time.time()
    for row in read_overdue_sessions(service.store, now, now + MAX_REMAINING_SECONDS):
        with service.store.begin_write(row.client_id, WriteMode.CLAIM) as transaction:
            status = SessionStatus.EXPIRED.value
            expired = update_session(transaction, row, status=status, encrypted_state=None)
            if expired and row.failure_counted_at:
                # The key may have been revoked, and the log needs only its name.
                principal, outcome = Principal(row.key_name, frozenset()), Outcome.LIVENESS_FAILED
                attempt_id = record_attempt(
                    service, transaction, principal, Action(row.action), outcome, row.client_id
                )
                update_session(transaction, expired, attempt_id=attempt_id)


def delete_old_sessions(service: Service) -> None:
    now = time.time()
    with service.store.begin_write(mode=WriteMode.CLAIM) as transaction:
        start, end = now - RESULT_RETENTION_SECONDS, now + MAX_REMAINING_SECONDS
        deleted_count = delete_ended_sessions(transaction, start, end)
    if deleted_count:
        service.store.database.is_erasure_pending = True


def _check_request(
    service: Service, action: Action, client_id: str | None, *, has_options: bool
) -> None:
    if service.model.extractor.aligned:
        raise InvalidRequestError(
            "The model was trained with --aligned, so it cannot follow a head in camera frames. "
            "Send single images, or use another model."
        )
    if (client_id is None) != (action is Action.IDENTIFY):
        raise InvalidRequestError(
            f"action={action} takes {'a' if client_id is None else 'no'} client_id."
        )
    if has_options and action is not Action.ENROLL:
        raise InvalidRequestError(f"replace and force belong to action=enroll, not {action}.")


def _get_key_digest(service: Service, principal: Principal) -> bytes:
    return principal.key_digest or service.admin_key_digest
