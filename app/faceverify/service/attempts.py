"""The log of claims and of changes to clients."""

import time
import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from faceverify.client_ids import normalize_client_id
from faceverify.service.api_keys import validate_key_name
from faceverify.service.paging import create_cursor, parse_cursor, validate_limit
from faceverify.service.principal import Principal
from faceverify.service.results import Action, Attempt, AttemptPage, Outcome
from faceverify.service.state import Service
from faceverify.storage.attempts import (
    AttemptFilter,
    AttemptRow,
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
) -> str:
    """Add an entry to the log, and return its attempt_id."""
    attempt_id = generate_attempt_id()
    if service.settings.attempt_retention_days:
        values = (action.value, outcome.value, principal.key_name, client_id, similarity, threshold)
        row = AttemptRow(attempt_id.bytes, *values)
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
    selection = AttemptFilter(**filters)
    selection = replace(
        selection,
        client_id=selection.client_id and normalize_client_id(selection.client_id),
        key_name=selection.key_name and validate_key_name(selection.key_name),
    )
    before_id = parse_cursor(cursor, lambda key: uuid.UUID(key.hex()).bytes) if cursor else None
    oldest_time = compute_retention_bound(service, time.time())
    with service.store.begin_snapshot() as transaction:
        rows = read_attempts(transaction, selection, oldest_time, before_id, limit + 1)
    attempts = tuple(
        Attempt(
            str(uuid.UUID(bytes=row.attempt_id)),
            row.created_at,
            Action(row.action),
            Outcome(row.outcome),
            row.client_id,
            row.key_name,
            principal.redact_score(row.similarity),
            principal.redact_score(row.threshold),
        )
        for row in rows[:limit]
    )
    return AttemptPage(attempts, create_cursor(rows, limit, lambda row: row.attempt_id))
