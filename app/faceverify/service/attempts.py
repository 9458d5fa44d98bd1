"""The log of claims and of changes to clients."""

import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from faceverify.client_ids import normalize_client_id
from faceverify.service.api_keys import validate_key_name
from faceverify.service.paging import MAX_LIMIT, create_cursor, parse_cursor, validate_limit
from faceverify.service.principal import Principal
from faceverify.service.results import Action, Attempt, AttemptPage, Outcome
from faceverify.service.state import Service
from faceverify.service.webhooks import enqueue_event
from faceverify.storage.attempts import (
    AttemptFilter,
    AttemptRow,
    count_attempts,
    generate_attempt_id,
    insert_attempt,
    read_attempts,
)
from faceverify.storage.store import Transaction


def record_attempt(
    service: Service,
    transaction: Transaction,
    principal: Principal,
    action: Action,
    outcome: Outcome,
    client_id: str | None,
    similarity: float | None = None,
    threshold: float | None = None,
    detail: str | None = None,
) -> str:
    """Add an entry to the log and an event to the outbox, and return the attempt_id."""
    attempt_id = generate_attempt_id()
    values = (action.value, outcome.value, principal.key_name, client_id, similarity, threshold)
    row = AttemptRow(attempt_id.bytes, *values, detail)
    enqueue_event(service, transaction, row)
    if service.settings.attempt_retention_days:
        insert_attempt(transaction, row, keeps_id=action is not Action.DELETE)
    return str(attempt_id)


def compute_retention_bound(service: Service, now: float) -> datetime:
    """Return the time before which an attempt is past ATTEMPT_RETENTION_DAYS."""
    return datetime.fromtimestamp(now, UTC) - timedelta(service.settings.attempt_retention_days)


def list_attempts(
    service: Service,
    /,
    principal: Principal,
    *,
    cursor: str | None = None,
    limit: int = 100,
    **filters: Any,
) -> AttemptPage:
    """Return the newest attempts that match `filters`, which are the fields of `AttemptFilter`."""
    validate_limit(limit)
    selection = _create_filter(principal, filters)
    before_id = parse_cursor(cursor, lambda key: uuid.UUID(key.hex()).bytes) if cursor else None
    oldest_time = compute_retention_bound(service, time.time())
    with service.store.begin_snapshot() as transaction:
        rows = read_attempts(transaction, selection, oldest_time, before_id, limit + 1)
        match_count = count_attempts(transaction, selection, oldest_time)
    return AttemptPage(
        tuple(_describe_attempt(principal, *row) for row in rows[:limit]),
        create_cursor(rows, limit, lambda row: row[0].attempt_id),
        match_count,
    )


def iterate_attempts(service: Service, principal: Principal, **filters: Any) -> Iterator[Attempt]:
    """Yield all of `list_attempts`. No transaction stays open for a slow consumer."""
    selection, before_id = _create_filter(principal, filters), None
    oldest_time = compute_retention_bound(service, time.time())
    while True:
        with service.store.begin_snapshot() as transaction:
            rows = read_attempts(transaction, selection, oldest_time, before_id, MAX_LIMIT)
        yield from (_describe_attempt(principal, *row) for row in rows)
        if len(rows) < MAX_LIMIT:
            return
        before_id = rows[-1][0].attempt_id


def _create_filter(principal: Principal, filters: dict[str, Any]) -> AttemptFilter:
    selection = AttemptFilter(**filters, key_groups=principal.groups)
    return replace(
        selection,
        client_id=selection.client_id and normalize_client_id(selection.client_id),
        key_name=selection.key_name and validate_key_name(selection.key_name),
    )


def _describe_attempt(principal: Principal, row: AttemptRow, display_name: str | None) -> Attempt:
    return Attempt(
        row.format_id(),
        row.created_at,
        Action(row.action),
        Outcome(row.outcome),
        row.client_id,
        display_name if row.client_id else None,
        row.key_name,
        row.detail,
        principal.redact_score(row.similarity),
        principal.redact_score(row.threshold),
    )
