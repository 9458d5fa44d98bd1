"""Clients, and the change feed through which each worker's caches follow them."""

import logging
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Row, bindparam, case, exists, func, select

from faceverify.arrays import FloatArray
from faceverify.client_fields import create_search_text
from faceverify.errors import DamagedRecordError
from faceverify.storage.deployment import read_deployment, request_vacuum, update_deployment
from faceverify.storage.schema import (
    attempts,
    clients,
    former_clients,
    lockouts,
    mean_templates,
    sessions,
    webhook_events,
)
from faceverify.storage.store import Transaction

logger = logging.getLogger(__name__)

PAGE_SIZE = 1000


class MeanChange(NamedTuple):
    """`mean` is None for a deleted client. One who is disabled has an `active_until` of 0."""

    client_hash: int
    change_sequence: int
    mean: FloatArray | None
    group_text: str
    active_until: float


# The time until which a client may be verified, or null without an end.
ACTIVE_UNTIL = case((clients.c.is_enabled, clients.c.expires_at), else_=0.0)
_HASH = bindparam("target_hash", type_=clients.c.client_hash.type)
_SELECT_SAMPLE = (
    select(clients.c.client_hash, clients.c.change_sequence, clients.c.client_id)
    .order_by(clients.c.client_hash)
    .limit(bindparam("limit"))
)
_COUNT_LOWER_HASHES = select(func.count()).select_from(
    _SELECT_SAMPLE.with_only_columns(clients.c.client_hash)
    .where(clients.c.client_hash < _HASH)
    .subquery()
)
_SELECT_MEAN_CHANGES = (
    select(mean_templates, clients.c.group_text, ACTIVE_UNTIL)
    .outerjoin(clients, clients.c.client_hash == mean_templates.c.client_hash)
    .where(mean_templates.c.change_sequence > bindparam("after"))
    .order_by(mean_templates.c.change_sequence)
    .limit(bindparam("limit"))
)
_SELECT_IS_ERASED = select(mean_templates.c.encrypted_template.is_(None)).where(
    mean_templates.c.client_hash == _HASH
)
_UPDATE_CLIENT = clients.update().where(clients.c.client_hash == _HASH)
_UPDATE_MEAN = mean_templates.update().where(mean_templates.c.client_hash == _HASH)


def read_sample(transaction: Transaction, sample_size: int) -> Sequence[Row[int, int, str]]:
    """Return (client_hash, change_sequence, client_id) of the clients with the lowest hashes."""
    return transaction.connection.execute(_SELECT_SAMPLE, {"limit": sample_size}).all()


def read_mean_changes(transaction: Transaction, after: int) -> Iterator[MeanChange]:
    """Yield each change with a change_sequence above `after`."""
    codec = transaction.codec
    while rows := transaction.connection.execute(
        _SELECT_MEAN_CHANGES, {"after": after, "limit": PAGE_SIZE}
    ).all():
        for client_hash, sequence, ciphertext, group_text, active_until in rows:
            try:
                mean = None if ciphertext is None else codec.decrypt_mean(client_hash, ciphertext)
            except DamagedRecordError:
                logger.error("The mean template with client_hash %d is damaged.", client_hash)
                mean = None
            active_until = math.inf if active_until is None else active_until
            yield MeanChange(client_hash, sequence, mean, group_text or "", active_until)
        after = rows[-1].change_sequence


def insert_client(transaction: Transaction, client_id: str) -> None:
    """Add a client, for `publish_change` to complete."""
    now, client_hash = time.time(), transaction.cipher.hash_client_id(client_id)
    transaction.connection.execute(former_clients.delete().filter_by(client_hash=client_hash))
    transaction.connection.execute(
        clients.insert(),
        {
            "client_hash": client_hash,
            "client_id": client_id,
            "search_text": create_search_text(client_id),
            "change_sequence": 0,
            "created_at": now,
            "updated_at": now,
        },
    )


def delete_client_rows(transaction: Transaction, client_id: str, *, keep_attempts: bool) -> None:
    """Delete a client whose references are gone, with its lockout, sessions and events."""
    connection, client_hash = transaction.connection, transaction.cipher.hash_client_id(client_id)
    if keep_attempts:
        kept = select(clients.c.client_hash, clients.c.group_text).filter_by(
            client_hash=client_hash
        )
        connection.execute(former_clients.insert().from_select(former_clients.c.keys(), kept))
    history = () if keep_attempts else (attempts, former_clients)
    for table in (clients, lockouts, sessions, webhook_events, *history):
        connection.execute(table.delete().filter_by(client_hash=client_hash))
    request_vacuum(connection)


def read_former_groups(transaction: Transaction, client_id: str) -> str | None:
    """Return the group_text of a deleted client whose attempts were kept, or else None."""
    client_hash = transaction.cipher.hash_client_id(client_id)
    query = select(former_clients.c.group_text).filter_by(client_hash=client_hash)
    group_text: str | None = transaction.connection.scalar(query)
    return group_text


def delete_former_clients(transaction: Transaction) -> None:
    """Forget the deleted clients whose kept attempts have all expired."""
    has_attempts = exists().where(attempts.c.client_hash == former_clients.c.client_hash)
    transaction.connection.execute(former_clients.delete().where(~has_attempts))


def is_erased(transaction: Transaction, client_id: str) -> bool:
    """Return whether the id was deleted, and not enrolled since."""
    parameters = {"target_hash": transaction.cipher.hash_client_id(client_id)}
    return bool(transaction.connection.scalar(_SELECT_IS_ERASED, parameters))


def publish_field_change(transaction: Transaction, client_id: str) -> None:
    """Tell every worker that a client's fields have changed."""
    connection = transaction.connection
    sequence = {"change_sequence": read_deployment(connection).change_sequence + 1}
    target = {"target_hash": transaction.cipher.hash_client_id(client_id), **sequence}
    connection.execute(_UPDATE_CLIENT, {**target, "updated_at": time.time()})
    connection.execute(_UPDATE_MEAN, target)
    update_deployment(connection, **sequence)


def publish_change(
    transaction: Transaction,
    client_id: str,
    references: FloatArray | None,
    sample_size: int,
    client_count_change: int = 0,
) -> None:
    """Tell every worker that a client now has the (n, d) `references`, or is deleted."""
    connection, client_hash = transaction.connection, transaction.cipher.hash_client_id(client_id)
    deployment = read_deployment(connection)
    target = {"target_hash": client_hash}
    sequence = {"change_sequence": deployment.change_sequence + 1}
    mean = None if references is None else transaction.codec.encrypt_mean(client_hash, references)
    values = {**sequence, "encrypted_template": mean}
    connection.execute(_UPDATE_CLIENT, {**target, **sequence, "updated_at": time.time()})
    if not connection.execute(_UPDATE_MEAN, {**target, **values}).rowcount:
        connection.execute(mean_templates.insert(), {"client_hash": client_hash, **values})
    rank = connection.execute(_COUNT_LOWER_HASHES, {**target, "limit": sample_size}).scalar_one()
    update_deployment(
        connection,
        **sequence,
        calibration_revision=deployment.calibration_revision + (rank < sample_size),
        client_count=deployment.client_count + client_count_change,
    )


def publish_means(transaction: Transaction, references: Mapping[str, FloatArray]) -> None:
    """Publish the new (n, d) references of many enrolled clients, by client id."""
    connection, codec = transaction.connection, transaction.codec
    deployment = read_deployment(connection)
    changes, means = [], []
    for sequence, client_id in enumerate(references, deployment.change_sequence + 1):
        client_hash = transaction.cipher.hash_client_id(client_id)
        changes.append({"target_hash": client_hash, "change_sequence": sequence})
        mean = codec.encrypt_mean(client_hash, references[client_id])
        means.append({**changes[-1], "encrypted_template": mean})
    connection.execute(_UPDATE_CLIENT, changes)
    connection.execute(_UPDATE_MEAN, means)
    update_deployment(
        connection,
        change_sequence=deployment.change_sequence + len(changes),
        calibration_revision=deployment.calibration_revision + 1,
    )
