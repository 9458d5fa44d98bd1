"""What verify, identify and enroll share: decide without a lock, then lock, recheck and record."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps

from faceverify.errors import (
    ClientLockedError,
    ClientNotFoundError,
    FaceVerifyError,
    ForeignClientError,
    InvalidRequestError,
    RateLimitedError,
)
from faceverify.service.attempts import record_attempt
from faceverify.service.failure_limits import check_key_limit, count_key_failure
from faceverify.service.principal import Principal
from faceverify.service.results import Action, Outcome
from faceverify.service.state import Service
from faceverify.service.timing import measure_stage
from faceverify.storage.claims import ClaimState, lock_claim
from faceverify.storage.database import WriteMode
from faceverify.storage.store import Transaction
from faceverify.target_far import validate_target_far


class StaleReadError(Exception):
    """The client changed between a decision's read and its lock."""


def retry_stale_reads[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def call_function(*arguments: P.args, **options: P.kwargs) -> T:
        while True:
            with suppress(StaleReadError):
                return function(*arguments, **options)

    return call_function


@contextmanager
def begin_attempt(
    service: Service,
    principal: Principal,
    client_id: str | None,
    read_sequence: int | None = None,
    mode: WriteMode = WriteMode.CLAIM,
) -> Iterator[tuple[Transaction, ClaimState]]:
    """Lock `client_id`, and check the model and the key again, which makes the limits exact.

    Raise `StaleReadError` if the client changed after the change_sequence `read_sequence`.
    """
    with (
        measure_stage("database"),
        lock_claim(service.store, client_id, principal.key_digest, mode) as (transaction, state),
    ):
        check_key_limit(principal, state.key_failure_times)
        if read_sequence is not None and (state.client_sequence or 0) > read_sequence:
            raise StaleReadError
        yield transaction, state


@contextmanager
def record_refusals(
    service: Service, principal: Principal, action: Action, client_id: str | None
) -> Iterator[None]:
    """Log each error whose code is an `Outcome`, within the quota, and raise it again."""
    try:
        yield
    except FaceVerifyError as error:
        if error.code in Outcome:
            _record_refusal(service, principal, action, client_id, error)
        raise


def choose_target_far(service: Service, target_far: float | None) -> float:
    """Return a request's `target_far`, which may only be stricter than the service's."""
    max_target_far = service.settings.target_far
    if target_far is None:
        return max_target_far
    if target_far > max_target_far:
        raise InvalidRequestError(
            f"target_far={target_far:g} is less strict than this service's TARGET_FAR. "
            f"Use at most {max_target_far:g}."
        )
    validate_target_far(target_far)
    return target_far


def _record_refusal(
    service: Service,
    principal: Principal,
    action: Action,
    client_id: str | None,
    error: FaceVerifyError,
) -> None:
    is_failure = isinstance(error, ClientLockedError | ClientNotFoundError)
    is_logged = service.refusal_quota.acquire_entry(principal.key_name, error.code)
    if not is_logged and not (is_failure and principal.max_failures_per_minute):
        return
    try:
        with (
            measure_stage("database"),
            service.store.begin_write(client_id, WriteMode.CLAIM) as transaction,
        ):
            if is_failure:
                count_key_failure(transaction, principal)
            if is_logged:
                is_foreign = isinstance(error, ForeignClientError)
                outcome = Outcome.CLIENT_NOT_IN_GROUP if is_foreign else Outcome(error.code)
                record_attempt(service, transaction, principal, action, outcome, client_id)
    except RateLimitedError as limit_error:
        _record_refusal(service, principal, action, client_id, limit_error)
        raise
