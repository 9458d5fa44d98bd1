"""The clients' fields: reading, filtering and changing them."""

import json
import re
import time
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import BindParameter, ColumnElement, Row, bindparam, func, or_, select

from faceverify.client_fields import (
    ClientFields,
    ClientStatus,
    create_group_text,
    create_search_text,
    decode_time,
    encode_metadata,
    split_groups,
)
from faceverify.errors import DamagedRecordError
from faceverify.storage.schema import clients, lockouts, reference_images
from faceverify.storage.store import Transaction

# Longer than any id or name, and shorter than SQLite's limit for a pattern.
MAX_SEARCH_LENGTH = 4000


class ImportState(StrEnum):
    LISTED = "listed"
    UNLISTED = "unlisted"
    """Disabled by a sync, which may therefore enable the client again."""


class ClientRow(NamedTuple):
    client_id: str
    created_at: float
    updated_at: float
    reference_count: int
    failure_count: int | None
    failed_at: float | None
    group_text: str
    import_state: str | None
    fields: ClientFields


@dataclass(frozen=True)
class ClientFilter:
    """An empty value selects all. The statuses `locked` and `enabled` need `locked_hashes`."""

    key_groups: Sequence[str] = ()
    search: str | None = None
    group: str | None = None
    status: ClientStatus | None = None
    locked_hashes: Sequence[int] = ()


_SELECT_CLIENTS = select(
    clients,
    select(func.count())
    .where(reference_images.c.client_hash == clients.c.client_hash)
    .scalar_subquery()
    .label("reference_count"),
    lockouts.c.failure_count,
    lockouts.c.failed_at,
).outerjoin_from(clients, lockouts, lockouts.c.client_hash == clients.c.client_hash)
_HAS_HASH = clients.c.client_hash == bindparam("target_hash")
_SELECT_CLIENT = _SELECT_CLIENTS.where(_HAS_HASH)
_SELECT_NAME = select(clients.c.display_name).where(_HAS_HASH)
_UPDATE_CLIENT = clients.update().where(_HAS_HASH)


def match_search(search: str) -> ColumnElement[bool]:
    return clients.c.search_text.contains(_clean_text(create_search_text(search)), autoescape=True)


def match_groups(
    group_text: ColumnElement[str], key_groups: Sequence[str], group: str | None = None
) -> list[ColumnElement[bool]]:
    """Return the conditions of being in one of `key_groups`, if any, and in `group`, if given."""
    return [
        or_(*(group_text.contains(create_group_text([name]), autoescape=True) for name in names))
        for names in (key_groups, [_clean_text(group)] if group else [])
        if names
    ]


def read_client(transaction: Transaction, client_id: str) -> ClientRow | None:
    parameters = {"target_hash": transaction.cipher.hash_client_id(client_id)}
    row = transaction.connection.execute(_SELECT_CLIENT, parameters).first()
    return None if row is None else _parse_row(transaction, row)


def read_display_name(transaction: Transaction, client_id: str) -> str | None:
    parameters = {"target_hash": transaction.cipher.hash_client_id(client_id)}
    display_name: str | None = transaction.connection.scalar(_SELECT_NAME, parameters)
    return display_name


def read_client_page(
    transaction: Transaction, selection: ClientFilter, after: str, limit: int
) -> list[ClientRow]:
    """Return the first selected clients whose id sorts after `after`."""
    query = _SELECT_CLIENTS.where(clients.c.client_id > after, *_create_conditions(selection))
    rows = transaction.connection.execute(query.order_by(clients.c.client_id).limit(limit))
    return [_parse_row(transaction, row) for row in rows]


def count_clients(transaction: Transaction, selection: ClientFilter) -> int:
    if not (conditions := _create_conditions(selection)):
        return transaction.deployment.client_count
    query = select(func.count()).select_from(clients).where(*conditions)
    return transaction.connection.execute(query).scalar_one()


def count_group_members(transaction: Transaction) -> dict[str, int]:
    """Return the client count of each group, under one of its spellings."""
    query = select(clients.c.group_names, func.count()).group_by(clients.c.group_names)
    spellings: dict[str, str] = {}
    counts = Counter[str]()
    for names, count in transaction.connection.execute(query.order_by(clients.c.group_names)):
        for name in split_groups(names):
            counts[spellings.setdefault(name.casefold(), name)] += count
    return {spellings[key]: counts[spellings[key]] for key in sorted(spellings)}


def read_failing_clients(transaction: Transaction, since: float) -> Sequence[Row[int, int, float]]:
    """Return (client_hash, failure_count, failed_at) of the clients rejected after `since`."""
    query = select(lockouts).join(clients, clients.c.client_hash == lockouts.c.client_hash)
    return transaction.connection.execute(query.where(lockouts.c.failed_at > since)).all()


def read_imported_ids(transaction: Transaction, key_groups: Sequence[str]) -> Collection[str]:
    """Return the ids of the enabled clients whom an import has listed."""
    query = select(clients.c.client_id).where(
        clients.c.is_enabled,
        clients.c.import_state.is_not(None),
        *match_groups(clients.c.group_text, key_groups),
    )
    return transaction.connection.scalars(query.order_by(clients.c.client_id)).all()


def write_fields(
    transaction: Transaction, client_id: str, fields: ClientFields, import_state: str | None
) -> None:
    """Store normalized `fields`. A change of them needs a `publish_*` call after it."""
    values: dict[str, object] = {"import_state": import_state}
    if "display_name" in fields:
        values["display_name"] = fields["display_name"]
        values["search_text"] = create_search_text(client_id, fields["display_name"])
    if "groups" in fields:
        values["group_names"] = ",".join(fields["groups"])
        values["group_text"] = create_group_text(fields["groups"])
    if "metadata" in fields:
        metadata = encode_metadata(fields["metadata"])
        values["encrypted_metadata"] = transaction.cipher.encrypt(metadata, f"metadata/{client_id}")
    if "enabled" in fields:
        values["is_enabled"] = fields["enabled"]
    if "expires_at" in fields:
        values["expires_at"] = fields["expires_at"] and fields["expires_at"].timestamp()
    client_hash = transaction.cipher.hash_client_id(client_id)
    transaction.connection.execute(_UPDATE_CLIENT, {"target_hash": client_hash, **values})


def _create_conditions(selection: ClientFilter) -> list[ColumnElement[bool]]:
    conditions = match_groups(clients.c.group_text, selection.key_groups, selection.group)
    if selection.search:
        conditions.append(match_search(selection.search))
    now = time.time()
    is_current = or_(clients.c.expires_at.is_(None), clients.c.expires_at > now)
    # Literals, since a database limits the number of parameters.
    hashes: BindParameter[Any] = bindparam(
        "locked", selection.locked_hashes, expanding=True, literal_execute=True
    )
    is_locked = clients.c.client_hash.in_(hashes)
    match selection.status:
        case ClientStatus.DISABLED:
            conditions.append(~clients.c.is_enabled)
        case ClientStatus.EXPIRED:
            conditions += [clients.c.is_enabled, ~is_current]
        case ClientStatus.LOCKED:
            conditions += [clients.c.is_enabled, is_current, is_locked]
        case ClientStatus.ENABLED:
            conditions += [clients.c.is_enabled, is_current, ~is_locked]
    return conditions


def _clean_text(text: str) -> str:
    """Replace the characters that a database refuses with another that nothing stored holds."""
    return re.sub("[\0\ud800-\udfff]", "\1", text[:MAX_SEARCH_LENGTH])


def _parse_row(transaction: Transaction, row: Row[*tuple[Any, ...]]) -> ClientRow:
    metadata = {}
    # Damaged metadata must not hide the client, or prevent their deletion.
    with suppress(DamagedRecordError):
        if ciphertext := row.encrypted_metadata:
            context = f"metadata/{row.client_id}"
            metadata = json.loads(transaction.cipher.decrypt(ciphertext, context))
    fields = ClientFields(
        display_name=row.display_name,
        groups=split_groups(row.group_names),
        metadata=metadata,
        enabled=row.is_enabled,
        expires_at=decode_time(row.expires_at),
    )
    return ClientRow._make([*(getattr(row, name) for name in ClientRow._fields[:-1]), fields])
