"""The two limits on guessing: the lockout of a client id, and a key's failures per minute."""

import math
import threading
import time
from collections import Counter
from collections.abc import Sequence

from faceverify.errors import ClientLockedError, RateLimitedError, UnauthorizedError
from faceverify.service.principal import Principal
from faceverify.settings import Settings
from faceverify.storage.api_keys import lock_failure_times, update_failure_times
from faceverify.storage.claims import ClaimState
from faceverify.storage.store import Transaction

FIRST_LOCK_SECONDS = 30
MAX_LOCK_SECONDS = 3600
FAILURE_WINDOW_SECONDS = 60
# Between replicas. A failure that is further in the future is from a clock since corrected.
MAX_CLOCK_SKEW_SECONDS = 10
MAX_LOGGED_REFUSALS_PER_MINUTE = 20


class RefusalQuota:
    """Bounds the log entries of refused claims, per key and outcome, in one process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._minute = 0.0
        self._counts = Counter[tuple[str, str]]()

    def acquire_entry(self, key_name: str, outcome: str) -> bool:
        """Return whether the current minute's quota allows one more entry."""
        with self._lock:
            if (minute := time.time() // 60) != self._minute:
                self._minute, self._counts = minute, Counter()
            self._counts[key_name, outcome] += 1
            return self._counts[key_name, outcome] <= MAX_LOGGED_REFUSALS_PER_MINUTE


def find_lock_end(
    settings: Settings, failure_count: int | None, failed_at: float | None
) -> float | None:
    """Return the time until which an id is locked, or None if it is not locked now."""
    max_count, now = settings.max_failed_attempts, time.time()
    if failure_count is None or failed_at is None or not 0 < max_count <= failure_count:
        return None
    doubling_count = min(failure_count - max_count, MAX_LOCK_SECONDS.bit_length())
    lock_end = min(failed_at, now) + min(FIRST_LOCK_SECONDS << doubling_count, MAX_LOCK_SECONDS)
    return lock_end if failed_at - MAX_CLOCK_SKEW_SECONDS < now < lock_end else None


def check_lockout(settings: Settings, client_id: str, state: ClaimState) -> None:
    if lock_end := find_lock_end(settings, state.failure_count, state.failed_at):
        raise ClientLockedError(
            f"client_id {client_id!r} is locked after {state.failure_count} consecutive "
            "rejected claims. Try again after Retry-After seconds, or have it unlocked.",
            _compute_retry_seconds(lock_end),
        )


def check_key_limit(principal: Principal, failure_times: Sequence[float] | None) -> None:
    """Raise if the key is past its limit, or was revoked, which leaves no `failure_times`."""
    if principal.key_digest is None:
        return
    if failure_times is None:
        raise UnauthorizedError(
            f"The API key {principal.key_name!r} was revoked or has expired. Use another key."
        )
    limit = principal.max_failures_per_minute
    if 0 < limit <= len(failure_times) and len(recent := _select_recent(failure_times)) >= limit:
        end_time = min(recent[-limit], time.time()) + FAILURE_WINDOW_SECONDS
        retry_seconds = _compute_retry_seconds(end_time)
        raise RateLimitedError(
            f"The API key {principal.key_name!r} reached its limit of {limit} failures per minute "
            f"(--max-failures-per-minute). Try again in {retry_seconds} seconds.",
            retry_seconds,
        )


def count_key_failure(
    transaction: Transaction, principal: Principal, failed_at: float | None = None
) -> None:
    """Count one failure, or raise if concurrent requests have used up the key's limit."""
    if principal.max_failures_per_minute:
        failure_times = lock_failure_times(transaction, principal.key_digest)
        check_key_limit(principal, failure_times)
        updated = [*_select_recent(failure_times or ()), failed_at or time.time()]
        update_failure_times(transaction, principal.key_digest, updated)


def uncount_key_failure(transaction: Transaction, principal: Principal, failed_at: float) -> None:
    """Undo the `count_key_failure` with this `failed_at`, unless the window has dropped it."""
    failure_times = list(lock_failure_times(transaction, principal.key_digest) or ())
    if failed_at in failure_times:
        failure_times.remove(failed_at)
        update_failure_times(transaction, principal.key_digest, failure_times)


def _compute_retry_seconds(end_time: float) -> int:
    return max(1, math.ceil(end_time - time.time()))


def _select_recent(failure_times: Sequence[float]) -> list[float]:
    now = time.time()
    start, end = now - FAILURE_WINDOW_SECONDS, now + MAX_CLOCK_SKEW_SECONDS
    return [failure_time for failure_time in failure_times if start < failure_time < end]
