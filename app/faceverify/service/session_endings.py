"""The end of a liveness session: a failed challenge, or the one claim that a passed one earns."""

from typing import Any

from faceverify.decision.liveness import ChallengeFailure
from faceverify.errors import FaceVerifyError
from faceverify.service.attempts import record_attempt
from faceverify.service.claims import StaleReadError
from faceverify.service.enrollment import store_enrollment
from faceverify.service.enrollment_plan import EnrollmentRequest
from faceverify.service.failure_limits import uncount_key_failure
from faceverify.service.identification import identify_face
from faceverify.service.principal import Principal
from faceverify.service.results import Action, Outcome, SessionStatus
from faceverify.service.session_state import SessionState
from faceverify.service.state import Service
from faceverify.service.verification import verify_claim
from faceverify.storage.claims import lock_claim, uncount_client_failure
from faceverify.storage.database import WriteMode
from faceverify.storage.sessions import SessionRow, update_session
from faceverify.storage.store import Transaction

SUCCESSFUL_OUTCOMES = frozenset({Outcome.VERIFIED, Outcome.MATCHED, Outcome.ENROLLED})


def change_session(transaction: Transaction, row: SessionRow, **changes: Any) -> SessionRow:
    """Raise `StaleReadError`, which rolls back, if another request changed the session first."""
    if (changed := update_session(transaction, row, **changes)) is None:
        raise StaleReadError
    return changed


def end_session(
    service: Service, row: SessionRow, status: SessionStatus, **result: Any
) -> SessionRow:
    client_id = result.get("client_id")
    with lock_claim(service.store, client_id, None, WriteMode.CLAIM) as (transaction, claim):
        if client_id and not claim.is_enrolled:
            # The match was deleted just now, and its id must not be stored again.
            status, result = SessionStatus.FAILED, {"outcome": Outcome.UNMATCHED.value}
        return change_session(transaction, row, status=status.value, encrypted_state=None, **result)


def fail_challenge(
    service: Service, principal: Principal, row: SessionRow, failure: ChallengeFailure
) -> SessionRow:
    action, outcome = Action(row.action), Outcome.LIVENESS_FAILED
    with service.store.begin_write(row.client_id, WriteMode.CLAIM) as transaction:
        attempt_id = record_attempt(service, transaction, principal, action, outcome, row.client_id)
        return change_session(
            transaction,
            row,
            status=SessionStatus.FAILED.value,
            encrypted_state=None,
            outcome=outcome.value,
            challenge_failure=failure.value,
            attempt_id=attempt_id,
        )


def decide_session(
    service: Service, principal: Principal, row: SessionRow, state: SessionState
) -> SessionRow:
    """Perform the session's action, which counts and logs its own result."""
    counted_at, lockout_id = row.failure_counted_at or 0, state.lockout_id or row.client_id
    with lock_claim(service.store, lockout_id, None, WriteMode.CLAIM) as (transaction, claim):
        # Only the request that takes the state makes the claim.
        row = change_session(transaction, row, encrypted_state=None, failure_counted_at=None)
        if state.lockout_id:
            previous_failed_at = state.previous_failed_at
            uncount_client_failure(
                transaction, state.lockout_id, claim, counted_at, previous_failed_at
            )
        uncount_key_failure(transaction, principal, counted_at)
    try:
        result = _perform_action(service, principal, row, state)
    except FaceVerifyError as error:
        result = {"outcome": error.code}
    has_succeeded = result["outcome"] in SUCCESSFUL_OUTCOMES
    status = SessionStatus.SUCCEEDED if has_succeeded else SessionStatus.FAILED
    return end_session(service, row, status, **result)


def _perform_action(
    service: Service, principal: Principal, row: SessionRow, state: SessionState
) -> dict[str, Any]:
    """Return the result's columns, with no more than the single-image route would respond."""
    probe = state.candidates[0].probe
    if row.client_id is None:
        match = identify_face(service, principal, probe)
        outcome = Outcome.MATCHED if match.matched_client_id else Outcome.UNMATCHED
        client_id = match.matched_client_id
        return {"outcome": outcome.value, "client_id": client_id, "attempt_id": match.attempt_id}
    if row.action == Action.VERIFY:
        claim = verify_claim(service, principal, row.client_id, probe)
        return {
            "outcome": (Outcome.VERIFIED if claim.verified else Outcome.REJECTED).value,
            "attempt_id": claim.attempt_id,
            "similarity": claim.similarity,
            "threshold": claim.threshold,
        }
    references = [candidate.reference for candidate in state.candidates if candidate.reference]
    request = EnrollmentRequest(principal, row.client_id, references, state.replace, state.force)
    *_, attempt_id = store_enrollment(service, request)
    return {"outcome": Outcome.ENROLLED.value, "attempt_id": attempt_id}
