"""Listing, deleting and unlocking clients."""

from dataclasses import asdict
from datetime import UTC, datetime

from faceverify.client_ids import normalize_client_id
from faceverify.decision.rule import Client
from faceverify.errors import ClientNotFoundError, ImageNotFoundError, LastReferenceError
from faceverify.service.attempts import record_attempt
from faceverify.service.failure_limits import find_lock_end
from faceverify.service.paging import create_cursor, parse_cursor, validate_limit
from faceverify.service.principal import Principal
from faceverify.service.results import (
    Action,
    ClientDetails,
    ClientPage,
    ClientSummary,
    Outcome,
    ReferenceImage,
)
from faceverify.service.state import Service
from faceverify.storage.claims import delete_lockout
from faceverify.storage.clients import (
    ClientRow,
    delete_client_rows,
    publish_change,
    read_client,
    read_client_page,
)
from faceverify.storage.references import (
    ReferenceRow,
    decrypt_templates,
    delete_references,
    read_references,
)
from faceverify.storage.store import Transaction


def create_not_found_error(client_id: str) -> ClientNotFoundError:
    return ClientNotFoundError(
        f"client_id {client_id!r} is not enrolled. Check the id, which is case-sensitive, or "
        "enroll the client."
    )


def describe_reference(row: ReferenceRow) -> ReferenceImage:
    issues = tuple(row.quality_issues.split(",")) if row.quality_issues else ()
    return ReferenceImage(row.image_id, issues, datetime.fromtimestamp(row.created_at, UTC))


def list_clients(
    service: Service,
    principal: Principal,
    *,
    search: str | None = None,
    cursor: str | None = None,
    limit: int = 100,
) -> ClientPage:
    """Return clients in the order of their ids, those that contain `search` in any case."""
    validate_limit(limit)
    after = parse_cursor(cursor, lambda key: normalize_client_id(key.decode())) if cursor else ""
    with service.store.begin_snapshot() as transaction:
        rows = read_client_page(transaction, after, search or "", limit + 1)
    return ClientPage(
        tuple(_summarize_client(service, row) for row in rows[:limit]),
        create_cursor(rows, limit, lambda row: row.client_id.encode()),
        transaction.deployment.client_count,
    )


def get_client(service: Service, principal: Principal, client_id: str) -> ClientDetails:
    client_id = normalize_client_id(client_id)
    with service.store.begin_snapshot() as transaction:
        rows = _require_references(transaction, client_id)
        summary = _summarize_client(service, read_client(transaction, client_id))
        rule = service.gallery.load_rule(transaction)
        client = Client(client_id, decrypt_templates(transaction, client_id, rows))
    threshold = rule.compute_threshold(client, service.settings.target_far)
    return ClientDetails(
        **asdict(summary),
        images=tuple(map(describe_reference, rows)),
        threshold=principal.redact_score(threshold.value),
        threshold_source=threshold.source,
    )


def delete_client(service: Service, principal: Principal, client_id: str) -> None:
    client_id = normalize_client_id(client_id)
    with service.store.begin_write(client_id) as transaction:
        remove_client(service, transaction, principal, client_id)
    service.store.database.erase_deleted_bytes()


def remove_client(
    service: Service, transaction: Transaction, principal: Principal, client_id: str
) -> None:
    """Delete all that is stored about a client, in the caller's transaction."""
    rows = _require_references(transaction, client_id)
    delete_references(transaction, [row.image_id for row in rows])
    delete_client_rows(transaction, client_id)
    publish_change(transaction, client_id, None, service.gallery.sample_size, -1)
    record_attempt(service, transaction, principal, Action.DELETE, Outcome.DELETED, client_id)


def delete_image(service: Service, principal: Principal, client_id: str, image_id: str) -> None:
    client_id = normalize_client_id(client_id)
    with service.store.begin_write(client_id) as transaction:
        rows = _require_references(transaction, client_id)
        kept = [row for row in rows if row.image_id != image_id]
        if len(kept) == len(rows):
            raise ImageNotFoundError(
                f"client_id {client_id!r} has no image_id {image_id[:64]!r}. "
                "Get the client to list its images."
            )
        if not kept:
            raise LastReferenceError(
                f"image_id {image_id!r} is the last reference of client_id {client_id!r}. "
                "Enroll another image first, or delete the client."
            )
        delete_references(transaction, [image_id])
        references = decrypt_templates(transaction, client_id, kept)
        publish_change(transaction, client_id, references, service.gallery.sample_size)
        record_attempt(
            service, transaction, principal, Action.DELETE_IMAGE, Outcome.DELETED, client_id
        )
    service.store.database.erase_deleted_bytes()


def unlock_client(service: Service, principal: Principal, client_id: str) -> None:
    client_id = normalize_client_id(client_id)
    with service.store.begin_write(client_id) as transaction:
        _require_references(transaction, client_id)
        delete_lockout(transaction, client_id)
        record_attempt(service, transaction, principal, Action.UNLOCK, Outcome.UNLOCKED, client_id)


def _require_references(transaction: Transaction, client_id: str) -> list[ReferenceRow]:
    rows = read_references(transaction, client_id)
    if not rows:
        raise create_not_found_error(client_id)
    return rows


def _summarize_client(service: Service, row: ClientRow) -> ClientSummary:
    lock_end = find_lock_end(service.settings, row.failure_count, row.failed_at)
    return ClientSummary(
        row.client_id,
        row.reference_count,
        datetime.fromtimestamp(row.created_at, UTC),
        datetime.fromtimestamp(row.updated_at, UTC),
        row.failure_count or 0,
        None if lock_end is None else datetime.fromtimestamp(lock_end, UTC),
    )
