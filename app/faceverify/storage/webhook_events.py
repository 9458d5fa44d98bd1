"""The outbox of webhook events, which any worker or replica may deliver."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import bindparam, func, or_, select

from faceverify.errors import DamagedRecordError
from faceverify.storage.attempts import decode_attempt_time
from faceverify.storage.schema import webhook_events as events
from faceverify.storage.store import Store, Transaction

_NEW = 0.0
# No delay is this long, so a later time is from a clock since corrected.
_MAX_DELAY_SECONDS = 3600


class EventRow(NamedTuple):
    event_id: bytes
    delivery_count: int
    payload: bytes


class Backlog(NamedTuple):
    event_count: int
    oldest_time: float | None


_NOW = bindparam("now", type_=events.c.due_at.type)
_SELECT_EVENTS = (
    select(events.c.event_id, events.c.delivery_count, events.c.encrypted_payload)
    .limit(bindparam("limit"))
    .with_for_update(skip_locked=True)
)
# Newest first, so that a door's event does not wait behind those of a large import.
_SELECT_NEW = _SELECT_EVENTS.where(events.c.due_at == _NEW).order_by(events.c.event_id.desc())
_SELECT_RETRIES = _SELECT_EVENTS.where(events.c.due_at > _NEW, events.c.due_at <= _NOW).order_by(
    events.c.due_at
)
_SELECT_ANY_DUE = (
    select(events.c.due_at)
    .where(or_(events.c.due_at <= _NOW, events.c.due_at > _NOW + _MAX_DELAY_SECONDS))
    .limit(1)
)
_INSERT_EVENT = events.insert()
_UPDATE_EVENT = events.update().where(events.c.event_id == bindparam("target_id"))
_DELETE_EVENTS = events.delete().where(events.c.event_id.in_(bindparam("ids", expanding=True)))


def insert_event(
    transaction: Transaction, event_id: bytes, client_id: str | None, payload: bytes
) -> None:
    cipher = transaction.cipher
    values = {
        "event_id": event_id,
        "client_hash": cipher.hash_client_id(client_id) if client_id else None,
        "due_at": _NEW,
        "delivery_count": 0,
        "encrypted_payload": cipher.encrypt(payload, f"event/{event_id.hex()}"),
    }
    transaction.connection.execute(_INSERT_EVENT, values)


def has_due_events(store: Store, now: float) -> bool:
    """Check without a lock, so that an idle outbox costs no write."""
    with store.database.connect() as connection:
        return connection.execute(_SELECT_ANY_DUE, {"now": now}).first() is not None


def lease_events(
    transaction: Transaction, now: float, lease_end: float, limit: int, retry_limit: int
) -> list[EventRow]:
    """Return up to `limit` due events, which no other process gets before `lease_end`."""
    connection = transaction.connection
    rows = list(connection.execute(_SELECT_NEW, {"limit": limit}))
    if retry_limit := min(retry_limit, limit - len(rows)):
        is_misdated = events.c.due_at > now + _MAX_DELAY_SECONDS
        connection.execute(events.update().where(is_misdated).values(due_at=now))
        rows += connection.execute(_SELECT_RETRIES, {"now": now, "limit": retry_limit})
    leased, changes = [], []
    for event_id, count, ciphertext in rows:
        changes.append({"target_id": event_id, "due_at": lease_end, "delivery_count": count + 1})
        # A forged or damaged event is never signed. It stays in the metrics until it expires.
        with suppress(DamagedRecordError):
            payload = transaction.cipher.decrypt(ciphertext, f"event/{event_id.hex()}")
            leased.append(EventRow(event_id, count + 1, payload))
    if changes:
        connection.execute(_UPDATE_EVENT, changes)
    return leased


def settle_events(
    transaction: Transaction, delivered_ids: Collection[bytes], due_times: Mapping[bytes, float]
) -> None:
    """Delete the delivered events, and schedule the others."""
    if delivered_ids:
        transaction.connection.execute(_DELETE_EVENTS, {"ids": list(delivered_ids)})
    if changes := [{"target_id": id_, "due_at": due_at} for id_, due_at in due_times.items()]:
        transaction.connection.execute(_UPDATE_EVENT, changes)


def read_backlog(store: Store) -> Backlog:
    oldest_id = select(events.c.event_id).order_by(events.c.event_id).limit(1).scalar_subquery()
    query = select(select(func.count()).select_from(events).scalar_subquery(), oldest_id)
    with store.database.connect() as connection:
        count, event_id = connection.execute(query).one()
    return Backlog(count, decode_attempt_time(event_id).timestamp() if event_id else None)


def delete_old_events(transaction: Transaction, before_id: bytes, kept_count: int) -> int:
    """Keep the newest `kept_count` events from `before_id` on, and return the deleted count."""
    connection, event_id = transaction.connection, events.c.event_id
    query = select(event_id).order_by(event_id.desc()).offset(kept_count).limit(1)
    bound = max(before_id, connection.scalar(query) or b"")
    return connection.execute(events.delete().where(event_id <= bound)).rowcount
