"""Webhook events: an outbox row for each decision and change, in the attempt's transaction."""

from datetime import UTC, datetime, timedelta

from pydantic_core import to_json

from faceverify.service.results import Action
from faceverify.service.state import Service
from faceverify.storage.attempts import AttemptRow, encode_attempt_time
from faceverify.storage.client_records import read_display_name
from faceverify.storage.database import call_after_commit
from faceverify.storage.store import Transaction
from faceverify.storage.webhook_events import (
    Backlog,
    delete_old_events,
    insert_event,
    read_backlog,
)

MAX_EVENT_COUNT = 100_000
MAX_EVENT_AGE = timedelta(days=3)
_READ_ACTIONS = frozenset({Action.EXPORT, Action.VIEW_IMAGE})


def enqueue_event(service: Service, transaction: Transaction, attempt: AttemptRow) -> None:
    # The database's flag covers a command that runs without the service's environment.
    is_enabled = service.settings.webhook_url or transaction.deployment.sends_webhooks
    if not is_enabled or attempt.action in _READ_ACTIONS:
        return
    client_id = attempt.client_id
    data = {
        "attempt_id": attempt.format_id(),
        "created_at": attempt.created_at,
        "action": attempt.action,
        "outcome": attempt.outcome,
        "client_id": client_id,
        "display_name": client_id and read_display_name(transaction, client_id),
        "key_name": attempt.key_name,
        "detail": attempt.detail,
    }
    event_type = f"{attempt.action}.{attempt.outcome}"
    payload = to_json({"type": event_type, "timestamp": attempt.created_at, "data": data})
    insert_event(transaction, attempt.attempt_id, client_id, payload)
    call_after_commit(transaction.connection, service.outbox_signal.set)


def trim_outbox(service: Service) -> tuple[Backlog, int]:
    """Drop the events past the outbox's bounds. Return what remains, and the dropped count."""
    backlog, bound = read_backlog(service.store), datetime.now(UTC) - MAX_EVENT_AGE
    has_expired = backlog.oldest_time is not None and backlog.oldest_time < bound.timestamp()
    if backlog.event_count <= MAX_EVENT_COUNT and not has_expired:
        return backlog, 0
    with service.store.begin_write() as transaction:
        dropped_count = delete_old_events(transaction, encode_attempt_time(bound), MAX_EVENT_COUNT)
    return read_backlog(service.store), dropped_count
