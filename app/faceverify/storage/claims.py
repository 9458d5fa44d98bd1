"""All that a claim reads, in one statement, and the lockout counts that it writes."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import bindparam, select

from faceverify.arrays import FloatArray
from faceverify.storage.api_keys import IS_USABLE_KEY, decode_failure_times
from faceverify.storage.clients import ACTIVE_UNTIL
from faceverify.storage.database import WriteMode
from faceverify.storage.deployment import DEPLOYMENT_COLUMNS, DeploymentRow
from faceverify.storage.encryption import TemplateCodec
from faceverify.storage.schema import (
    api_keys,
    clients,
    deployment,
    lockouts,
    mean_templates,
    reference_images,
)
from faceverify.storage.store import Store, Transaction

_DECOY_REFERENCE_COUNT = 3


class ClaimState(NamedTuple):
    """A field is None without a lockout, a usable API key or a client."""

    deployment: DeploymentRow
    key_failure_times: Sequence[float] | None
    is_enrolled: bool
    client_sequence: int | None
    """The deployment's change_sequence at the client's last change, or at its deletion."""
    failure_count: int | None
    failed_at: float | None
    display_name: str | None
    group_text: str | None
    active_until: float | None

    @property
    def is_active(self) -> bool:
        """Whether the client is enrolled, enabled and not expired."""
        return self.is_enrolled and (self.active_until is None or time.time() < self.active_until)


_HASH = bindparam("target_hash", type_=clients.c.client_hash.type)
# The columns are in the order of ClaimState's fields.
_SELECT_STATE = (
    select(
        *DEPLOYMENT_COLUMNS,
        api_keys.c.failure_times,
        clients.c.client_hash.is_not(None),
        mean_templates.c.change_sequence,
        lockouts.c.failure_count,
        lockouts.c.failed_at,
        clients.c.display_name,
        clients.c.group_text,
        ACTIVE_UNTIL,
    )
    .outerjoin_from(deployment, clients, clients.c.client_hash == _HASH)
    .outerjoin_from(deployment, mean_templates, mean_templates.c.client_hash == _HASH)
    .outerjoin_from(deployment, lockouts, lockouts.c.client_hash == _HASH)
    .outerjoin_from(
        deployment, api_keys, (api_keys.c.key_digest == bindparam("key_digest")) & IS_USABLE_KEY
    )
)
_SELECT_STATE_AND_TEMPLATES = _SELECT_STATE.add_columns(
    reference_images.c.image_id, reference_images.c.encrypted_template
).outerjoin_from(deployment, reference_images, reference_images.c.client_hash == _HASH)
_INSERT_LOCKOUT = lockouts.insert().values(client_hash=_HASH)
_UPDATE_LOCKOUT = lockouts.update().where(lockouts.c.client_hash == _HASH)
_DELETE_LOCKOUT = lockouts.delete().where(lockouts.c.client_hash == _HASH)


def read_claim(
    store: Store, client_id: str, key_digest: bytes | None, template_size: int
) -> tuple[ClaimState, FloatArray]:
    """Return the state and the client's (n, d) references, without a lock.

    An unknown id gets decoy references, so that its claim takes as long as an enrolled one's.
    """
    parameters = {"target_hash": store.cipher.hash_client_id(client_id), "key_digest": key_digest}
    with store.database.connect() as connection:
        rows = connection.execute(_SELECT_STATE_AND_TEMPLATES, parameters).all()
        state = _parse_state(rows[0][:-2])
        codec = store.create_transaction(connection, state.deployment).codec
    if rows[0][-1] is None:
        state = state._replace(is_enrolled=False)
        return state, codec.decrypt_references("", _create_decoy_rows(codec, template_size))
    return state, codec.decrypt_references(client_id, [(row[-2], row[-1]) for row in rows])


@contextmanager
def lock_claim(
    store: Store, client_id: str | None, key_digest: bytes | None, mode: WriteMode
) -> Iterator[tuple[Transaction, ClaimState]]:
    """Yield a write transaction that excludes the others on `client_id`, and the state in it."""
    client_hash = None if client_id is None else store.cipher.hash_client_id(client_id)
    with store.database.begin_write(mode, client_hash) as connection:
        parameters = {"target_hash": client_hash, "key_digest": key_digest}
        state = _parse_state(connection.execute(_SELECT_STATE, parameters).one())
        yield store.create_transaction(connection, state.deployment), state


def count_client_failure(
    transaction: Transaction, client_id: str, state: ClaimState, failed_at: float | None = None
) -> None:
    """Add one to the failure count in `state`, which this transaction read."""
    transaction.connection.execute(
        _INSERT_LOCKOUT if state.failure_count is None else _UPDATE_LOCKOUT,
        {
            "target_hash": transaction.cipher.hash_client_id(client_id),
            "failure_count": (state.failure_count or 0) + 1,
            "failed_at": failed_at or time.time(),
        },
    )


def uncount_client_failure(
    transaction: Transaction,
    client_id: str,
    state: ClaimState,
    counted_at: float,
    previous_failed_at: float | None,
) -> None:
    """Undo the `count_client_failure` that replaced `previous_failed_at` with `counted_at`."""
    if state.failure_count is None or state.failure_count <= 1:
        delete_lockout(transaction, client_id)
        return
    is_latest = state.failed_at == counted_at
    transaction.connection.execute(
        _UPDATE_LOCKOUT,
        {
            "target_hash": transaction.cipher.hash_client_id(client_id),
            "failure_count": state.failure_count - 1,
            "failed_at": (is_latest and previous_failed_at) or state.failed_at,
        },
    )


def delete_lockout(transaction: Transaction, client_id: str) -> None:
    client_hash = transaction.cipher.hash_client_id(client_id)
    transaction.connection.execute(_DELETE_LOCKOUT, {"target_hash": client_hash})


def delete_old_lockouts(transaction: Transaction, before: float) -> None:
    transaction.connection.execute(lockouts.delete().where(lockouts.c.failed_at < before))


def _parse_state(row: Sequence[Any]) -> ClaimState:
    split = len(DEPLOYMENT_COLUMNS)
    failure_times, *values = row[split:]
    return ClaimState(DeploymentRow(*row[:split]), decode_failure_times(failure_times), *values)


@lru_cache(maxsize=1)
def _create_decoy_rows(codec: TemplateCodec, template_size: int) -> list[tuple[str, bytes]]:
    return [
        (str(index), codec.encrypt_reference("", str(index), template))
        for index, template in enumerate(np.eye(_DECOY_REFERENCE_COUNT, template_size))
    ]
