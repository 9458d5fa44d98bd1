"""Clients, and the change feed through which each worker's caches follow them."""

import logging
import re
import time
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Row, bindparam, func, select

from faceverify.arrays import FloatArray
from faceverify.errors import DamagedRecordError
from faceverify.storage.deployment import read_deployment, request_vacuum, update_deployment
from faceverify.storage.schema import (
    attempts,
    clients,
    lockouts,
    mean_templates,
    reference_images,
    sessions,
)
from faceverify.storage.store import Transaction

logger = logging.getLogger(__name__)

PAGE_SIZE = 1000
# Longer than any case-folded id, and shorter than SQLite's limit for a pattern.
MAX_SEARCH_LENGTH = 1000


class ClientRow(NamedTuple):
    client_id: str
    created_at: float
    updated_at: float
    reference_count: int
    failure_count: int | None
    failed_at: float | None


_HASH = bindparam("target_hash", type_=clients.c.client_hash.type)
_SELECT_CLIENTS = select(
    clients.c.client_id,
    clients.c.created_at,
    clients.c.updated_at,
    select(func.count())
    .where(reference_images.c.client_hash == clients.c.client_hash)
    .scalar_subquery(),
    lockouts.c.failure_count,
    lockouts.c.failed_at,
).outerjoin_from(clients, lockouts, lockouts.c.client_hash == clients.c.client_hash)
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
    select(mean_templates)
    .where(mean_templates.c.change_sequence > bindparam("after"))
    .order_by(mean_templates.c.change_sequence)
    .limit(bindparam("limit"))
)
_UPDATE_CLIENT = clients.update().where(clients.c.client_hash == _HASH)
_UPDATE_MEAN = mean_templates.update().where(mean_templates.c.client_hash == _HASH)


def create_search_text(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def read_client(transaction: Transaction, client_id: str) -> ClientRow:
    client_hash = transaction.cipher.hash_client_id(client_id)
    query = _SELECT_CLIENTS.where(clients.c.client_hash == client_hash)
    return ClientRow(*transaction.connection.execute(query).one())


def read_client_page(
    transaction: Transaction, after: str, search: str, limit: int
) -> list[ClientRow]:
    """Return the first clients whose id sorts after `after` and contains `search`, in any case."""
    query = _SELECT_CLIENTS.where(clients.c.client_id > after).order_by(clients.c.client_id)
    if search:
        # No id holds a "/", so it stands for the characters that a database refuses.
        text = re.sub("[\0\ud800-\udfff]", "/", create_search_text(search))
        query = query.where(
            clients.c.search_text.contains(text[:MAX_SEARCH_LENGTH], autoescape=True)
        )
    return [ClientRow(*row) for row in transaction.connection.execute(query.limit(limit))]


def read_sample(transaction: Transaction, sample_size: int) -> Sequence[Row[int, int, str]]:
    """Return (client_hash, change_sequence, client_id) of the clients with the lowest hashes."""
    return transaction.connection.execute(_SELECT_SAMPLE, {"limit": sample_size}).all()


def read_mean_changes(
    transaction: Transaction, after: int
) -> Iterator[tuple[int, int, FloatArray | None]]:
    """Yield (client_hash, change_sequence, mean) of each later change. A deletion has no mean."""
    codec = transaction.codec
    while rows := transaction.connection.execute(
        _SELECT_MEAN_CHANGES, {"after": after, "limit": PAGE_SIZE}
    ).all():
        for client_hash, sequence, ciphertext in rows:
            try:
                mean = None if ciphertext is None else codec.decrypt_mean(client_hash, ciphertext)
            except DamagedRecordError:
                logger.error("The mean template with client_hash %d is damaged.", client_hash)
                mean = None
            yield client_hash, sequence, mean
        after = rows[-1].change_sequence


def insert_client(transaction: Transaction, client_id: str) -> None:
    """Add a client, for `publish_change` to complete."""
    now = time.time()
    transaction.connection.execute(
        clients.insert(),
        {
            "client_hash": transaction.cipher.hash_client_id(client_id),
            "client_id": client_id,
            "search_text": create_search_text(client_id),
            "change_sequence": 0,
            "created_at": now,
            "updated_at": now,
        },
    )


def delete_client_rows(transaction: Transaction, client_id: str) -> None:
    """Delete a client whose references are gone, with its attempts, lockout and sessions."""
    client_hash = transaction.cipher.hash_client_id(client_id)
    for table in (clients, attempts, lockouts, sessions):
        transaction.connection.execute(table.delete().where(table.c.client_hash == client_hash))
    request_vacuum(transaction.connection)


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
