"""The attempt log. An attempt's id begins with its time, so the primary key orders both."""

import secrets
import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import select

from faceverify.storage.deployment import request_vacuum
from faceverify.storage.schema import attempts
from faceverify.storage.store import Transaction

_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)
_TIME_SIZE = 6


class AttemptRow(NamedTuple):
    attempt_id: bytes
    action: str
    outcome: str
    key_name: str
    client_id: str | None
    similarity: float | None
    threshold: float | None

    @property
    def created_at(self) -> datetime:
        return _EPOCH + int.from_bytes(self.attempt_id[:_TIME_SIZE]) * _MILLISECOND


@dataclass(frozen=True)
class AttemptFilter:
    """Selects `since` ≤ time < `until`. A naive time is in UTC, and an empty value selects all."""

    client_id: str | None = None
    action: str | None = None
    outcome: str | None = None
    key_name: str | None = None
    since: datetime | None = None
    until: datetime | None = None


_INSERT_ATTEMPT = attempts.insert()
_SELECT_ATTEMPTS = select(*(attempts.c[name] for name in AttemptRow._fields))


def generate_attempt_id() -> uuid.UUID:
    """Return a version 7 UUID whose 12 bits after the milliseconds are their fraction.

    `uuid.uuid7` never goes back, so it would keep the time of a clock that was since corrected.
    """
    milliseconds, fraction = divmod(int(time.time() * 4_096_000), 4096)
    return uuid.UUID(int=milliseconds << 80 | fraction << 64 | secrets.randbits(64), version=7)


def insert_attempt(transaction: Transaction, row: AttemptRow, *, keeps_id: bool = True) -> None:
    """Without `keeps_id`, only the client id's hash is stored, by which a filter finds it."""
    client_hash = transaction.cipher.hash_client_id(row.client_id) if row.client_id else None
    values = row._replace(client_id=row.client_id if keeps_id else None)._asdict()
    transaction.connection.execute(_INSERT_ATTEMPT, {**values, "client_hash": client_hash})


def read_attempts(
    transaction: Transaction,
    selection: AttemptFilter,
    oldest_time: datetime,
    before_id: bytes | None,
    limit: int,
) -> list[AttemptRow]:
    """Return the newest selected attempts since `oldest_time` whose id is below `before_id`."""
    identifier = attempts.c.attempt_id
    start = max(_encode_time(oldest_time), _encode_time(selection.since or oldest_time))
    query = _SELECT_ATTEMPTS.where(identifier >= start)
    if selection.until:
        query = query.where(identifier < _encode_time(selection.until))
    if before_id:
        query = query.where(identifier < before_id)
    if selection.client_id:
        client_hash = transaction.cipher.hash_client_id(selection.client_id)
        query = query.where(attempts.c.client_hash == client_hash)
    for name in ("action", "outcome", "key_name"):
        if value := getattr(selection, name):
            query = query.where(attempts.c[name] == str(value))
    rows = transaction.connection.execute(query.order_by(identifier.desc()).limit(limit))
    return [AttemptRow(*row) for row in rows]


def delete_old_attempts(transaction: Transaction, before: datetime, limit: int) -> int:
    """Delete up to `limit` attempts that are older than `before`, and return their count."""
    connection, identifier = transaction.connection, attempts.c.attempt_id
    oldest = select(identifier).where(identifier < _encode_time(before))
    statement = attempts.delete().where(identifier.in_(oldest.order_by(identifier).limit(limit)))
    if deleted_count := connection.execute(statement).rowcount:
        request_vacuum(connection)
    return deleted_count


def _encode_time(moment: datetime) -> bytes:
    """Return bytes that sort after the ids of all earlier attempts, and before all others."""
    # Rounded down like an attempt's own time, so that `since` misses no later attempt.
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return max((aware - _EPOCH) // _MILLISECOND, 0).to_bytes(_TIME_SIZE)
