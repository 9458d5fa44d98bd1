"""Changing a client's fields."""

from typing import cast

from faceverify.client_fields import ClientFields, create_group_text, encode_metadata
from faceverify.errors import ForbiddenError
from faceverify.service.attempts import record_attempt
from faceverify.service.principal import Principal
from faceverify.service.results import Action, Outcome
from faceverify.service.state import Service
from faceverify.storage.client_records import ClientRow, ImportState, write_fields
from faceverify.storage.clients import publish_field_change
from faceverify.storage.store import Transaction


def select_changes(principal: Principal, row: ClientRow, fields: ClientFields) -> ClientFields:
    """Return those of the normalized `fields` that differ from the client's, if the key may."""
    stored = dict(row.fields)
    changes = {name: value for name, value in fields.items() if value != stored[name]}
    if "groups" in fields:
        check_group_change(principal, row.fields["groups"], fields["groups"])
    # In Python, 1 equals True.
    if "metadata" in fields and (
        encode_metadata(fields["metadata"]) != encode_metadata(row.fields["metadata"])
    ):
        changes["metadata"] = fields["metadata"]
    return cast(ClientFields, changes)


def check_group_change(principal: Principal, old: list[str], new: list[str]) -> None:
    """A key with groups must not open another site's door, or close it."""
    for name in sorted({name.casefold() for name in old} ^ {name.casefold() for name in new}):
        if not principal.may_access(create_group_text([name])):
            raise ForbiddenError(
                f"The key {principal.key_name!r} cannot add or remove the group {name!r}. It is "
                f"limited to the groups {', '.join(principal.groups)}."
            )


def apply_changes(
    service: Service,
    transaction: Transaction,
    principal: Principal,
    row: ClientRow,
    changes: ClientFields,
    import_state: ImportState | None = None,
) -> None:
    """Store, publish and log `changes`, which `select_changes` returned."""
    write_fields(transaction, row.client_id, changes, import_state or row.import_state)
    if changes:
        publish_field_change(transaction, row.client_id)
        outcomes = {True: Outcome.ENABLED, False: Outcome.DISABLED, None: Outcome.UPDATED}
        outcome, detail = outcomes[changes.get("enabled")], ",".join(changes)
        record_attempt(
            service, transaction, principal, Action.UPDATE, outcome, row.client_id, detail=detail
        )
