"""Lists of clients and of their groups, as far as a key may see them."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from faceverify.client_fields import ClientStatus, create_group_text
from faceverify.client_ids import normalize_client_id
from faceverify.service.failure_limits import MAX_LOCK_SECONDS, find_lock_end
from faceverify.service.paging import MAX_LIMIT, create_cursor, parse_cursor, validate_limit
from faceverify.service.principal import Principal
from faceverify.service.results import ClientPage, ClientSummary, Group, GroupList
from faceverify.service.state import Service
from faceverify.storage.client_records import (
    ClientFilter,
    ClientRow,
    count_clients,
    count_group_members,
    read_client_page,
    read_failing_clients,
)


def list_clients(
    service: Service,
    principal: Principal,
    *,
    search: str | None = None,
    group: str | None = None,
    status: ClientStatus | None = None,
    cursor: str | None = None,
    limit: int = 100,
) -> ClientPage:
    """Return clients in the order of their ids. `search` is a part of the id or the name."""
    validate_limit(limit)
    after = parse_cursor(cursor, lambda key: normalize_client_id(key.decode())) if cursor else ""
    selection = _add_locked_hashes(service, ClientFilter(principal.groups, search, group, status))
    with service.store.begin_snapshot() as transaction:
        rows = read_client_page(transaction, selection, after, limit + 1)
        return ClientPage(
            tuple(summarize_client(service, row) for row in rows[:limit]),
            create_cursor(rows, limit, lambda row: row.client_id.encode()),
            count_clients(transaction, ClientFilter(principal.groups)),
            count_clients(transaction, selection),
        )


def iterate_clients(
    service: Service,
    principal: Principal,
    *,
    search: str | None = None,
    group: str | None = None,
    status: ClientStatus | None = None,
) -> Iterator[ClientSummary]:
    """Yield all of `list_clients`. No transaction stays open for a slow consumer."""
    selection = _add_locked_hashes(service, ClientFilter(principal.groups, search, group, status))
    after = ""
    while True:
        with service.store.begin_snapshot() as transaction:
            rows = read_client_page(transaction, selection, after, MAX_LIMIT)
        yield from (summarize_client(service, row) for row in rows)
        if len(rows) < MAX_LIMIT:
            return
        after = rows[-1].client_id


def list_groups(service: Service, principal: Principal) -> GroupList:
    with service.store.begin_snapshot() as transaction:
        counts = count_group_members(transaction)
    return GroupList(
        tuple(
            Group(name, count)
            for name, count in counts.items()
            if principal.may_access(create_group_text([name]))
        )
    )


def summarize_client(service: Service, row: ClientRow) -> ClientSummary:
    lock_end = find_lock_end(service.settings, row.failure_count, row.failed_at)
    expiry = row.fields["expires_at"]
    if not row.fields["enabled"]:
        status = ClientStatus.DISABLED
    elif expiry and expiry.timestamp() <= time.time():
        status = ClientStatus.EXPIRED
    else:
        status = ClientStatus.LOCKED if lock_end else ClientStatus.ENABLED
    return ClientSummary(
        client_id=row.client_id,
        **row.fields,
        status=status,
        reference_count=row.reference_count,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        updated_at=datetime.fromtimestamp(row.updated_at, UTC),
        failed_attempt_count=row.failure_count or 0,
        locked_until=None if lock_end is None else datetime.fromtimestamp(lock_end, UTC),
    )


def _add_locked_hashes(service: Service, selection: ClientFilter) -> ClientFilter:
    if selection.status not in {ClientStatus.LOCKED, ClientStatus.ENABLED}:
        return selection
    with service.store.begin_snapshot() as transaction:
        rows = read_failing_clients(transaction, time.time() - MAX_LOCK_SECONDS)
    hashes = [hash_ for hash_, count, at in rows if find_lock_end(service.settings, count, at)]
    return replace(selection, locked_hashes=hashes)
