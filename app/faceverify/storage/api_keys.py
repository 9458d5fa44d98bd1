"""API keys, stored as keyed digests, and the times of their recent failures."""

import struct
import time
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, or_, select

from faceverify.storage.encryption import Cipher
from faceverify.storage.schema import api_keys
from faceverify.storage.store import Store, Transaction


class ApiKeyRow(NamedTuple):
    name: str
    scopes: str
    max_failures_per_minute: int
    created_at: float
    liveness: str
    group_names: str
    expires_at: float | None
    revoked_at: float | None


IS_USABLE_KEY = api_keys.c.revoked_at.is_(None) & or_(
    api_keys.c.expires_at.is_(None),
    api_keys.c.expires_at > bindparam("now", callable_=lambda: time.time()),
)
_SELECT_KEYS = select(*(api_keys.c[name] for name in ApiKeyRow._fields))
_HAS_DIGEST = api_keys.c.key_digest == bindparam("target_digest")
_SELECT_KEY = _SELECT_KEYS.where(_HAS_DIGEST)
_LOCK_FAILURE_TIMES = (
    select(api_keys.c.failure_times).where(_HAS_DIGEST, IS_USABLE_KEY).with_for_update()
)
_UPDATE_KEY = api_keys.update().where(_HAS_DIGEST)


def compute_key_digest(cipher: Cipher, key: str) -> bytes:
    return cipher.compute_digest(key.encode(errors="surrogatepass"), "api_key")


def read_api_key(store: Store, key_digest: bytes) -> ApiKeyRow | None:
    with store.database.connect() as connection:
        row = connection.execute(_SELECT_KEY, {"target_digest": key_digest}).first()
    return None if row is None else ApiKeyRow(*row)


def read_api_keys(transaction: Transaction) -> list[ApiKeyRow]:
    rows = transaction.connection.execute(
        _SELECT_KEYS.order_by(api_keys.c.name, api_keys.c.created_at)
    )
    return [ApiKeyRow(*row) for row in rows]


def insert_api_key(transaction: Transaction, key: str, row: ApiKeyRow) -> None:
    key_digest = compute_key_digest(transaction.cipher, key)
    transaction.connection.execute(
        api_keys.insert().values(key_digest=key_digest, failure_times=b"", **row._asdict())
    )


def mark_key_revoked(transaction: Transaction, name: str) -> bool:
    """Return whether a key that was not revoked had that name."""
    statement = (
        api_keys.update().filter_by(name=name, revoked_at=None).values(revoked_at=time.time())
    )
    return transaction.connection.execute(statement).rowcount > 0


def decode_failure_times(data: bytes | None) -> Sequence[float] | None:
    return None if data is None else struct.unpack(f"<{len(data) // 8}d", data)


def lock_failure_times(
    transaction: Transaction, key_digest: bytes | None
) -> Sequence[float] | None:
    """Return the key's failure times, or None if it was revoked, and lock its row."""
    data = transaction.connection.scalar(_LOCK_FAILURE_TIMES, {"target_digest": key_digest})
    return decode_failure_times(data)


def update_failure_times(
    transaction: Transaction, key_digest: bytes | None, times: Sequence[float]
) -> None:
    data = struct.pack(f"<{len(times)}d", *times)
    transaction.connection.execute(
        _UPDATE_KEY, {"target_digest": key_digest, "failure_times": data}
    )
