"""Reading, changing, deleting and unlocking one client."""

from dataclasses import asdict, replace
from datetime import UTC, datetime

from faceverify.client_fields import ClientFields, normalize_fields
from faceverify.client_ids import normalize_client_id
from faceverify.decision.rule import Client
from faceverify.errors import (
    ClientNotFoundError,
    ForeignClientError,
    ImageNotFoundError,
    LastReferenceError,
)
from faceverify.service.attempts import record_attempt
from faceverify.service.client_lists import summarize_client
from faceverify.service.client_updates import apply_changes, select_changes
from faceverify.service.principal import Principal
from faceverify.service.results import (
    Action,
    ClientDetails,
    Outcome,
    ReferenceImage,
)
from faceverify.service.state import Service
from faceverify.storage.claims import delete_lockout
from faceverify.storage.client_records import ClientRow, ImportState, read_client
from faceverify.storage.clients import (
    delete_client_rows,
    publish_change,
    read_former_groups,
)
from faceverify.storage.references import (
    ReferenceRow,
    decrypt_templates,
    delete_references,
    read_references,
)
from faceverify.storage.store import Transaction


def create_not_found_error(client_id: str, *, is_foreign: bool = False) -> ClientNotFoundError:
    return (ForeignClientError if is_foreign else ClientNotFoundError)(
        f"client_id {client_id!r} is not enrolled. Check the id, which is case-sensitive, or "
        "enroll the client."
    )


def describe_reference(row: ReferenceRow) -> ReferenceImage:
    issues = tuple(row.quality_issues.split(",")) if row.quality_issues else ()
    return ReferenceImage(
        row.image_id, issues, datetime.fromtimestamp(row.created_at, UTC), row.has_crop
    )


def get_client(service: Service, principal: Principal, client_id: str) -> ClientDetails:
    client_id = normalize_client_id(client_id)
    with service.store.begin_snapshot() as transaction:
        summary = summarize_client(service, require_client(transaction, principal, client_id))
        rows = read_references(transaction, client_id)
        rule = service.gallery.load_rule(transaction)
        client = Client(client_id, decrypt_templates(transaction, client_id, rows))
    threshold = rule.compute_threshold(client, service.settings.target_far)
    return ClientDetails(
        **asdict(summary),
        images=tuple(map(describe_reference, rows)),
        threshold=principal.redact_score(threshold.value),
        threshold_source=threshold.source,
    )


def update_client(
    service: Service, principal: Principal, client_id: str, fields: ClientFields
) -> ClientDetails:
    client_id, fields = normalize_client_id(client_id), normalize_fields(fields)
    with service.store.begin_write(client_id) as transaction:
        row = require_client(transaction, principal, client_id)
        changes = select_changes(principal, row, fields)
        # Disabling a client whom a sync disabled keeps a later sync from enabling them.
        state = ImportState.LISTED if row.import_state and "enabled" in fields else None
        apply_changes(service, transaction, principal, row, changes, state)
    # The change may have removed the client from the key's groups.
    return get_client(service, replace(principal, groups=()), client_id)


def delete_client(
    service: Service, principal: Principal, client_id: str, *, keep_attempts: bool = False
) -> None:
    client_id = normalize_client_id(client_id)
    with service.store.begin_write(client_id) as transaction:
        if not keep_attempts and is_former_client(transaction, principal, client_id):
            delete_client_rows(transaction, client_id, keep_attempts=False)
            record_attempt(
                service, transaction, principal, Action.DELETE, Outcome.DELETED, client_id
            )
        else:
            remove_client(service, transaction, principal, client_id, keep_attempts=keep_attempts)
    service.store.database.erase_deleted_bytes()


def remove_client(
    service: Service,
    transaction: Transaction,
    principal: Principal,
    client_id: str,
    *,
    keep_attempts: bool = False,
) -> None:
    """Delete all that is stored about a client, in the caller's transaction."""
    require_client(transaction, principal, client_id)
    rows = read_references(transaction, client_id)
    delete_references(transaction, [row.image_id for row in rows])
    delete_client_rows(transaction, client_id, keep_attempts=keep_attempts)
    publish_change(transaction, client_id, None, service.gallery.sample_size, -1)
    action, detail = Action.DELETE, "keep_attempts" if keep_attempts else None
    record_attempt(
        service, transaction, principal, action, Outcome.DELETED, client_id, detail=detail
    )


def delete_image(service: Service, principal: Principal, client_id: str, image_id: str) -> None:
    client_id = normalize_client_id(client_id)
    with service.store.begin_write(client_id) as transaction:
        require_client(transaction, principal, client_id)
        rows = read_references(transaction, client_id)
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
        require_client(transaction, principal, client_id)
        delete_lockout(transaction, client_id)
        record_attempt(service, transaction, principal, Action.UNLOCK, Outcome.UNLOCKED, client_id)


def require_client(transaction: Transaction, principal: Principal, client_id: str) -> ClientRow:
    """Return the client, or raise the same error for an unknown id as for another group's."""
    row = read_client(transaction, client_id)
    if row is None or not principal.may_access(row.group_text):
        raise create_not_found_error(client_id)
    return row


def is_former_client(transaction: Transaction, principal: Principal, client_id: str) -> bool:
    """Return whether the id was deleted with `keep_attempts`, from one of the key's groups."""
    group_text = read_former_groups(transaction, client_id)
    return group_text is not None and principal.may_access(group_text)
