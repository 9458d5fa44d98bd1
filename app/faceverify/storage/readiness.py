"""A claim's statements without its effects, which fail if a page that claims need is corrupt."""

from contextlib import suppress

from sqlalchemy import select

from faceverify.errors import DamagedRecordError
from faceverify.storage.api_keys import read_api_key
from faceverify.storage.attempts import generate_attempt_id
from faceverify.storage.claims import lock_claim, read_claim
from faceverify.storage.database import WriteMode
from faceverify.storage.schema import api_keys, attempts, clients
from faceverify.storage.store import Store


def simulate_claim(store: Store, template_size: int) -> None:
    """Read a stored key and client, insert an attempt, and roll it back."""
    with store.database.connect() as connection:
        key_digest = connection.scalar(select(api_keys.c.key_digest).limit(1)) or b""
        client_id = connection.scalar(select(clients.c.client_id).limit(1)) or ""
    read_api_key(store, key_digest)
    # One damaged client fails only its own claims.
    with suppress(DamagedRecordError):
        read_claim(store, client_id, key_digest, template_size)
    with lock_claim(store, None, key_digest, WriteMode.CLAIM) as (transaction, _):
        row = {
            "attempt_id": generate_attempt_id().bytes,
            "client_hash": store.cipher.hash_client_id(client_id),
            **dict.fromkeys(("action", "outcome", "key_name"), ""),
        }
        transaction.connection.execute(attempts.insert(), row)
        transaction.connection.rollback()
