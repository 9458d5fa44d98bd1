"""The attempt log. An attempt's id begins with its time, so the primary key orders both."""

import secrets
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from faceverify.storage.client_records import match_groups, match_search
from faceverify.storage.deployment import request_vacuum
from faceverify.storage.schema import attempts, clients, former_clients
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
    detail: str | None = None

    @property
    def created_at(self) -> datetime:
        return decode_attempt_time(self.attempt_id)

    def format_id(self) -> str:
        return str(uuid.UUID(bytes=self.attempt_id))


@dataclass(frozen=True)
class AttemptFilter:
    """Selects `since` ≤ time < `until`. A naive time is in UTC, and an empty value selects all."""

    client_id: str | None = None
    action: str | None = None
    outcome: Sequence[str] = ()
    key_name: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    search: str | None = None
    group: str | None = None
    key_groups: Sequence[str] = ()


_INSERT_ATTEMPT = attempts.insert()
_WITH_CLIENTS = attempts.outerjoin(clients, clients.c.client_hash == attempts.c.client_hash)
_SELECT_ATTEMPTS = select(
    *(attempts.c[name] for name in AttemptRow._fields), clients.c.display_name
).select_from(_WITH_CLIENTS)
# Evaluated for each attempt. A join by group would sort all of its attempts for every page.
_GROUP_TEXT = func.coalesce(
    clients.c.group_text,
    select(former_clients.c.group_text)
    .where(former_clients.c.client_hash == attempts.c.client_hash)
    .scalar_subquery(),
)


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
) -> list[tuple[AttemptRow, str | None]]:
    """Return the newest selected attempts below `before_id`, each with its client's name."""
    conditions = _create_conditions(transaction, selection, oldest_time, before_id)
    query = _SELECT_ATTEMPTS.where(*conditions).order_by(attempts.c.attempt_id.desc()).limit(limit)
    return [(AttemptRow(*row[:-1]), row[-1]) for row in transaction.connection.execute(query).all()]


def count_attempts(
    transaction: Transaction, selection: AttemptFilter, oldest_time: datetime
) -> int:
    needs_clients = selection.search or selection.group or selection.key_groups
    query = select(func.count()).select_from(_WITH_CLIENTS if needs_clients else attempts)
    conditions = _create_conditions(transaction, selection, oldest_time, None)
    return transaction.connection.execute(query.where(*conditions)).scalar_one()


def delete_old_attempts(transaction: Transaction, before: datetime, limit: int) -> int:
    """Delete up to `limit` attempts that are older than `before`, and return their count."""
    connection, identifier = transaction.connection, attempts.c.attempt_id
    oldest = select(identifier).where(identifier < encode_attempt_time(before))
    statement = attempts.delete().where(identifier.in_(oldest.order_by(identifier).limit(limit)))
    if deleted_count := connection.execute(statement).rowcount:
        request_vacuum(connection)
    return deleted_count


def decode_attempt_time(attempt_id: bytes) -> datetime:
    return _EPOCH + int.from_bytes(attempt_id[:_TIME_SIZE]) * _MILLISECOND


def encode_attempt_time(moment: datetime) -> bytes:
    """Return bytes that sort after the ids of all earlier attempts, and before all others."""
    # Rounded down like an attempt's own time, so that `since` misses no later attempt.
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return max((aware - _EPOCH) // _MILLISECOND, 0).to_bytes(_TIME_SIZE)


def _create_conditions(
    transaction: Transaction,
    selection: AttemptFilter,
    oldest_time: datetime,
    before_id: bytes | None,
) -> list[ColumnElement[bool]]:
    columns, hash_client_id = attempts.c, transaction.cipher.hash_client_id
    start = max(map(encode_attempt_time, (oldest_time, selection.since or oldest_time)))
    conditions = [columns.attempt_id >= start]
    # One upper bound, since SQLite would seek by only one of two.
    until_id = encode_attempt_time(selection.until) if selection.until else None
    if ends := [end for end in (before_id, until_id) if end]:
        conditions.append(columns.attempt_id < min(ends))
    if selection.client_id:
        conditions.append(columns.client_hash == hash_client_id(selection.client_id))
    if selection.search:
        is_whole_id = columns.client_hash == hash_client_id(selection.search)
        conditions.append(match_search(selection.search) | is_whole_id)
    if selection.outcome:
        conditions.append(columns.outcome.in_(sorted(set(map(str, selection.outcome)))))
    for name in ("action", "key_name"):
        if value := getattr(selection, name):
            conditions.append(columns[name] == str(value))
    return conditions + match_groups(_GROUP_TEXT, selection.key_groups, selection.group)
