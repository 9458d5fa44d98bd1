"""Creation, revocation and checking of API keys."""

import hmac
import secrets
import time
import unicodedata
from collections.abc import Iterable

from faceverify.errors import InvalidRequestError, UnauthorizedError
from faceverify.service.principal import ADMIN, COMMAND_LINE, LivenessMode, Principal, Scope
from faceverify.service.state import Service
from faceverify.storage.api_keys import (
    ApiKeyRow,
    compute_key_digest,
    delete_api_key,
    insert_api_key,
    read_api_key,
    read_api_keys,
)
from faceverify.storage.store import Store

MAX_KEY_NAME_LENGTH = 64


def authenticate_key(service: Service, key: str) -> Principal:
    """Check `key` against the database, so that a revocation takes effect at once."""
    principal = find_principal(service, compute_key_digest(service.store.cipher, key))
    if principal is None:
        raise UnauthorizedError(
            "The API key is unknown or revoked. Send 'Authorization: Bearer KEY' with the "
            "admin key, or with a key from `faceverify keys create`."
        )
    return principal


def find_principal(service: Service, key_digest: bytes) -> Principal | None:
    """Return the holder of a valid key, or None."""
    if hmac.compare_digest(key_digest, service.admin_key_digest):
        return ADMIN
    row = read_api_key(service.store, key_digest)
    if row is None:
        return None
    scopes, liveness = frozenset(map(Scope, row.scopes.split(","))), LivenessMode(row.liveness)
    return Principal(row.name, scopes, row.max_failures_per_minute, key_digest, liveness)


def validate_key_name(name: str) -> str:
    """Return `name` in NFC, or raise `InvalidRequestError`."""
    name = unicodedata.normalize("NFC", name)
    if not (1 <= len(name) <= MAX_KEY_NAME_LENGTH and name.isprintable() and name == name.strip()):
        raise InvalidRequestError(
            f"The key name {name[: MAX_KEY_NAME_LENGTH + 1]!r} is invalid. Use 1 to "
            f"{MAX_KEY_NAME_LENGTH} printable characters, with no space at either end."
        )
    return name


def create_api_key(
    store: Store,
    name: str,
    scopes: Iterable[Scope],
    max_failures_per_minute: int,
    liveness: LivenessMode = LivenessMode.OPTIONAL,
) -> str:
    """Return a new key, of which the database keeps only a digest."""
    name = validate_key_name(name)
    if name.casefold() in {ADMIN.key_name, COMMAND_LINE.key_name}:
        raise InvalidRequestError(f"The key name {name!r} is reserved. Choose another name.")
    key = f"fv_{secrets.token_hex(32)}"
    row = ApiKeyRow(
        name, ",".join(sorted(set(scopes))), max_failures_per_minute, time.time(), liveness.value
    )
    with store.begin_write() as transaction:
        if any(existing.name == name for existing in read_api_keys(transaction)):
            raise InvalidRequestError(
                f"A key named {name!r} exists. Choose another name, or revoke that key first."
            )
        insert_api_key(transaction, key, row)
    return key


def list_api_keys(store: Store) -> list[ApiKeyRow]:
    with store.begin_snapshot() as transaction:
        return read_api_keys(transaction)


def revoke_api_key(store: Store, name: str) -> None:
    name = validate_key_name(name)
    if name == ADMIN.key_name:
        raise InvalidRequestError(
            "The admin key is not in the database. To change it, replace its file or "
            "FACEVERIFY_ADMIN_KEY, and restart the service."
        )
    with store.begin_write() as transaction:
        if not delete_api_key(transaction, name):
            raise InvalidRequestError(f"No key is named {name!r}. See `faceverify keys list`.")
