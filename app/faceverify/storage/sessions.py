"""Liveness sessions: their results, and the encrypted state of those in progress."""

import hmac
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select

from faceverify.storage.encryption import Cipher
from faceverify.storage.schema import sessions
from faceverify.storage.store import Store, Transaction


class SessionRow(NamedTuple):
    session_id: str
    token_digest: bytes
    key_digest: bytes
    key_name: str
    action: str
    client_id: str | None
    expires_at: float
    encrypted_state: bytes | None
    revision: int = 0
    status: str = "pending"
    failure_counted_at: float | None = None
    outcome: str | None = None
    challenge_failure: str | None = None
    attempt_id: str | None = None
    similarity: float | None = None
    threshold: float | None = None


_HAS_ID = sessions.c.session_id == bindparam("target_id")
_IS_PENDING = sessions.c.status == "pending"
_SELECT_SESSIONS = select(*(sessions.c[name] for name in SessionRow._fields))
_SELECT_SESSION = _SELECT_SESSIONS.where(_HAS_ID)
_UPDATE_SESSION = sessions.update().where(_HAS_ID, sessions.c.revision == bindparam("old_revision"))


def compute_token_digest(cipher: Cipher, token: str) -> bytes:
    return cipher.compute_digest(token.encode(), "session_token")


def encrypt_state(store: Store, token: str, state: bytes) -> bytes:
    return _derive_state_cipher(store, token).encrypt(state, store.model_fingerprint or "")


def decrypt_state(store: Store, token: str, ciphertext: bytes) -> bytes:
    return _derive_state_cipher(store, token).decrypt(ciphertext, store.model_fingerprint or "")


def read_session(store: Store, session_id: str) -> SessionRow | None:
    # PostgreSQL's text cannot hold a NUL, and no session_id has one.
    if not session_id.isalnum():
        return None
    with store.database.connect() as connection:
        row = connection.execute(_SELECT_SESSION, {"target_id": session_id}).first()
    return None if row is None else SessionRow(*row)


def read_session_by_token(store: Store, session_id: str, token: str) -> SessionRow | None:
    row, digest = read_session(store, session_id), compute_token_digest(store.cipher, token)
    return row if row and hmac.compare_digest(row.token_digest, digest) else None


def read_overdue_sessions(store: Store, start: float, end: float) -> list[SessionRow]:
    """Return the pending sessions whose `expires_at` is not between `start` and `end`."""
    query = _SELECT_SESSIONS.where(_IS_PENDING, ~sessions.c.expires_at.between(start, end))
    with store.database.connect() as connection:
        return [SessionRow(*row) for row in connection.execute(query)]


def count_pending_sessions(transaction: Transaction, key_digest: bytes) -> int:
    query = select(func.count()).where(_IS_PENDING, sessions.c.key_digest == key_digest)
    return transaction.connection.execute(query).scalar_one()


def insert_session(transaction: Transaction, row: SessionRow) -> None:
    client_hash = _hash_client_id(transaction, row.client_id)
    transaction.connection.execute(sessions.insert(), row._asdict() | {"client_hash": client_hash})


def update_session(transaction: Transaction, row: SessionRow, **changes: Any) -> SessionRow | None:
    """Return the changed row, or None if it was changed or deleted after `row` was read."""
    changes["revision"] = row.revision + 1
    parameters = changes | {"target_id": row.session_id, "old_revision": row.revision}
    if "client_id" in changes:
        parameters["client_hash"] = _hash_client_id(transaction, changes["client_id"])
    is_updated = transaction.connection.execute(_UPDATE_SESSION, parameters).rowcount
    return row._replace(**changes) if is_updated else None


def delete_ended_sessions(transaction: Transaction, start: float, end: float) -> int:
    """Delete those whose `expires_at` is not between `start` and `end`, and return their count."""
    statement = sessions.delete().where(~_IS_PENDING, ~sessions.c.expires_at.between(start, end))
    return transaction.connection.execute(statement).rowcount


def _hash_client_id(transaction: Transaction, client_id: str | None) -> int | None:
    return None if client_id is None else transaction.cipher.hash_client_id(client_id)


def _derive_state_cipher(store: Store, token: str) -> Cipher:
    # The token is not stored, so a copy of the state in a log or a free page stays unreadable,
    # even with the encryption key.
    return Cipher(store.cipher.compute_digest(token.encode(), "session_state"))
