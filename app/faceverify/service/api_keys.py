"""Creation, revocation and checking of API keys."""

import hmac
import secrets
import time
import unicodedata
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from faceverify.client_fields import decode_time, normalize_groups, split_groups
from faceverify.errors import InvalidRequestError, KeyNotFoundError, UnauthorizedError
from faceverify.service.principal import (
    ADMIN,
    COMMAND_LINE,
    DEFAULT_MAX_FAILURES_PER_MINUTE,
    LivenessMode,
    Principal,
    Scope,
)
from faceverify.service.results import Action, ApiKey, CreatedKey, Outcome
from faceverify.service.state import Service
from faceverify.settings import Settings
from faceverify.storage.api_keys import (
    ApiKeyRow,
    compute_key_digest,
    insert_api_key,
    mark_key_revoked,
    read_api_key,
    read_api_keys,
)
from faceverify.storage.attempts import AttemptRow, generate_attempt_id, insert_attempt
from faceverify.storage.store import Store, Transaction

MAX_KEY_NAME_LENGTH = 64


@dataclass(frozen=True)
class KeyOptions:
    name: str
    scopes: Collection[Scope]
    max_failures_per_minute: int = DEFAULT_MAX_FAILURES_PER_MINUTE
    groups: Collection[str] = ()
    expires_at: datetime | None = None
    liveness: LivenessMode = LivenessMode.OPTIONAL


def authenticate_key(service: Service, key: str) -> Principal:
    """Check `key` against the database, so that a revocation takes effect at once."""
    principal = find_principal(service, compute_key_digest(service.store.cipher, key))
    if principal is None:
        raise UnauthorizedError(
            "The API key is unknown, revoked or expired. Send 'Authorization: Bearer KEY' with the "
            "admin key, or with a key from `faceverify keys create`."
        )
    return principal


def find_principal(service: Service, key_digest: bytes) -> Principal | None:
    """Return the holder of a valid key, or None."""
    if hmac.compare_digest(key_digest, service.admin_key_digest):
        return ADMIN
    row = read_api_key(service.store, key_digest)
    if row is None or (stored := _describe_key(row)).status != "active":
        return None
    return Principal(
        row.name,
        frozenset(stored.scopes),
        row.max_failures_per_minute,
        key_digest,
        stored.liveness,
        tuple(stored.groups),
        stored.expires_at,
    )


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
    settings: Settings, store: Store, principal: Principal, options: KeyOptions
) -> CreatedKey:
    """Return a new key, of which the database keeps only a digest."""
    name, expiry, now = validate_key_name(options.name), options.expires_at, time.time()
    if name.casefold() in {ADMIN.key_name, COMMAND_LINE.key_name}:
        raise InvalidRequestError(f"The key name {name!r} is reserved. Choose another name.")
    key = f"fv_{secrets.token_hex(32)}"
    row = ApiKeyRow(
        name=name,
        scopes=",".join(sorted(set(options.scopes))),
        max_failures_per_minute=options.max_failures_per_minute,
        created_at=now,
        group_names=",".join(normalize_groups(options.groups)),
        expires_at=expiry.timestamp() if expiry else None,
        revoked_at=None,
        liveness=options.liveness.value,
    )
    with store.begin_write() as transaction:
        if any(old.name == name and old.revoked_at is None for old in read_api_keys(transaction)):
            raise InvalidRequestError(
                f"A key named {name!r} exists. Choose another name, or revoke that key first."
            )
        insert_api_key(transaction, key, row)
        _log_change(settings, transaction, principal, Action.CREATE_KEY, Outcome.CREATED, name)
    return CreatedKey(**asdict(_describe_key(row)), key=key)


def list_api_keys(store: Store) -> list[ApiKey]:
    with store.begin_snapshot() as transaction:
        return [_describe_key(row) for row in read_api_keys(transaction)]


def revoke_api_key(settings: Settings, store: Store, principal: Principal, name: str) -> None:
    name = validate_key_name(name)
    if name == ADMIN.key_name:
        raise InvalidRequestError(
            "The admin key is not in the database. To change it, replace its file or "
            "FACEVERIFY_ADMIN_KEY, and restart the service."
        )
    with store.begin_write() as transaction:
        if not mark_key_revoked(transaction, name):
            raise KeyNotFoundError(
                f"No key is named {name!r}, or it is already revoked. See `faceverify keys list`."
            )
        _log_change(settings, transaction, principal, Action.REVOKE_KEY, Outcome.REVOKED, name)


def _describe_key(row: ApiKeyRow) -> ApiKey:
    is_expired = row.expires_at is not None and row.expires_at <= time.time()
    return ApiKey(
        name=row.name,
        scopes=[Scope(name) for name in row.scopes.split(",")],
        liveness=LivenessMode(row.liveness),
        groups=split_groups(row.group_names),
        max_failures_per_minute=row.max_failures_per_minute,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        expires_at=decode_time(row.expires_at),
        revoked_at=decode_time(row.revoked_at),
        status="revoked" if row.revoked_at else "expired" if is_expired else "active",
    )


def _log_change(
    settings: Settings,
    transaction: Transaction,
    principal: Principal,
    action: Action,
    outcome: Outcome,
    name: str,
) -> None:
    """`record_attempt` needs a service, and a key may be created before there is a model."""
    if settings.attempt_retention_days:
        values = (action.value, outcome.value, principal.key_name, None, None, None, name)
        insert_attempt(transaction, AttemptRow(generate_attempt_id().bytes, *values))
