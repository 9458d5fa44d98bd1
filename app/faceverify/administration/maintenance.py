"""A worker's background work: retention, and erasures that had to wait."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from faceverify.errors import ServiceUnavailableError
from faceverify.service.attempts import compute_retention_bound
from faceverify.service.sessions import delete_old_sessions, expire_sessions
from faceverify.service.state import Service
from faceverify.service.webhooks import trim_outbox
from faceverify.storage.attempts import delete_old_attempts
from faceverify.storage.claims import delete_old_lockouts
from faceverify.storage.clients import delete_former_clients
from faceverify.storage.deployment import read_clock_state, update_deployment

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.5
SESSION_EXPIRY_INTERVAL_SECONDS = 2
SESSION_RETENTION_INTERVAL_SECONDS = 60
VACUUM_INTERVAL_SECONDS = 60
RETENTION_INTERVAL_SECONDS = 600
# Claims on unknown ids leave counts too, so counts must expire, and for all ids alike.
LOCKOUT_RETENTION_SECONDS = 30 * 86_400
# A longer gap between two retention passes is either downtime or a wrong clock.
MAX_CLOCK_STEP_SECONDS = 3600
CLOCK_CONFIRMATION_SECONDS = 86_400
# Short transactions, between which claims get the lock.
_BATCH_SIZE = 500
_BATCH_PAUSE_SECONDS = 0.02


@contextmanager
def run_maintenance(service: Service) -> Iterator[None]:
    """Run the periodic tasks on a thread until the block ends."""
    database, stop_event = service.store.database, threading.Event()
    # A process that was killed may have left an erasure undone.
    database.is_erasure_pending = True

    def finish_erasure() -> None:
        if database.is_erasure_pending:
            database.erase_deleted_bytes()

    intervals: dict[Callable[[], None], float] = {
        lambda: delete_expired_rows(service, stop_event): RETENTION_INTERVAL_SECONDS,
        lambda: expire_sessions(service): SESSION_EXPIRY_INTERVAL_SECONDS,
        lambda: delete_old_sessions(service): SESSION_RETENTION_INTERVAL_SECONDS,
        finish_erasure: 0,
        database.vacuum_database: VACUUM_INTERVAL_SECONDS,
    }
    thread = threading.Thread(
        target=_run_tasks, args=(intervals, stop_event), name="maintenance", daemon=True
    )
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def delete_expired_rows(service: Service, stop_event: threading.Event) -> None:
    store = service.store
    with store.begin_write() as transaction:
        now = _confirm_time(transaction.connection)
        delete_old_lockouts(transaction, now - LOCKOUT_RETENTION_SECONDS)
        delete_former_clients(transaction)
    # A worker that delivers events trims them itself, and counts those that it drops.
    if not service.settings.webhook_url:
        trim_outbox(service)
    bound = compute_retention_bound(
        service, now if service.settings.attempt_retention_days else time.time()
    )
    while True:
        with store.begin_write() as transaction:
            deleted_count = delete_old_attempts(transaction, bound, _BATCH_SIZE)
        if deleted_count:
            store.database.is_erasure_pending = True
        if deleted_count < _BATCH_SIZE or stop_event.wait(_BATCH_PAUSE_SECONDS):
            return


def _confirm_time(connection: Connection) -> float:
    """Return the latest time that can be trusted: after a gap, the clock must hold for a day.

    Otherwise one start with a clock that is far ahead would expire everything.
    """
    (confirmed, unconfirmed), now = read_clock_state(connection), time.time()
    overdue_seconds = now - unconfirmed - CLOCK_CONFIRMATION_SECONDS
    if now - confirmed <= MAX_CLOCK_STEP_SECONDS:
        confirmed = unconfirmed = now
    elif unconfirmed == confirmed or now < unconfirmed:
        unconfirmed = now
    elif overdue_seconds >= 0:
        # After a second gap, only the reading before it is confirmed.
        confirmed = now if overdue_seconds <= MAX_CLOCK_STEP_SECONDS else unconfirmed
        unconfirmed = now
    update_deployment(connection, confirmed_time=confirmed, unconfirmed_time=unconfirmed)
    return confirmed


def _run_tasks(intervals: dict[Callable[[], None], float], stop_event: threading.Event) -> None:
    """Run each task now, and again after each of its intervals in seconds."""
    due_times = dict.fromkeys(intervals, 0.0)
    while not stop_event.wait(POLL_SECONDS):
        for task, interval_seconds in intervals.items():
            if time.monotonic() >= due_times[task]:
                try:
                    task()
                except ServiceUnavailableError as error:
                    logger.warning("A maintenance task was postponed: %s", error)
                except Exception:
                    logger.exception("A maintenance task failed")
                due_times[task] = time.monotonic() + interval_seconds
