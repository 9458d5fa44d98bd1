"""Disabling the imported clients whom an import no longer lists."""

from collections.abc import Iterable
from dataclasses import dataclass

from faceverify.errors import ConfirmationRequiredError
from faceverify.service.client_updates import apply_changes
from faceverify.service.principal import Principal
from faceverify.service.state import Service
from faceverify.storage.client_records import ImportState, read_client, read_imported_ids

MAX_UNCONFIRMED_SHARE = 1 / 5


@dataclass(frozen=True)
class SyncResult:
    """`imported_count` counts the imported clients who were enabled before."""

    disabled_client_ids: list[str]
    imported_count: int
    needs_confirmation: bool

    def describe_share(self) -> str:
        return (
            f"The sync would disable {len(self.disabled_client_ids)} of the {self.imported_count} "
            "imported clients, which is more than a fifth."
        )


def sync_clients(
    service: Service,
    principal: Principal,
    listed_ids: Iterable[str],
    *,
    dry_run: bool = False,
    confirm: bool = False,
) -> SyncResult:
    """Disable the imported clients who are not in `listed_ids`. Nothing is deleted."""
    with service.store.begin_snapshot() as transaction:
        imported_ids = read_imported_ids(transaction, principal.groups)
    unlisted_ids = sorted(set(imported_ids).difference(listed_ids))
    is_large = len(unlisted_ids) > MAX_UNCONFIRMED_SHARE * len(imported_ids)
    result = SyncResult(unlisted_ids, len(imported_ids), is_large)
    if dry_run:
        return result
    if is_large and not confirm:
        raise ConfirmationRequiredError(
            f"{result.describe_share()} Nothing was changed. Check that the export is complete, "
            "then confirm with --yes (over HTTP, confirm=true)."
        )
    for client_id in unlisted_ids:
        with service.store.begin_write(client_id) as transaction:
            row = read_client(transaction, client_id)
            if row and row.fields["enabled"] and principal.may_access(row.group_text):
                state = ImportState.UNLISTED
                apply_changes(service, transaction, principal, row, {"enabled": False}, state)
    return result
