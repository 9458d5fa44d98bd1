from datetime import UTC, datetime, timedelta, timezone
from threading import Event

import pytest
from sqlalchemy import func, select

from faceverify import errors
from faceverify.administration.maintenance import delete_expired_rows
from faceverify.service.attempts import list_attempts
from faceverify.service.client_lists import list_clients
from faceverify.service.clients import (
    delete_client,
    delete_image,
    get_client,
    unlock_client,
)
from faceverify.service.enrollment import enroll_client
from faceverify.service.identification import identify_face
from faceverify.service.principal import ADMIN
from faceverify.service.results import Action, Outcome
from faceverify.service.verification import verify_claim
from faceverify.storage import schema
from tests.deployments import create_principal

CLIENT_IDS = ["100%", "Bob", "STRASSE", "a_b", "a b", "axb", "back\\slash", "Émile", "Straße", "😀"]


def read_all_pages(service, list_page, attribute, **options):
    items, cursor = [], None
    while True:
        page = list_page(service, ADMIN, cursor=cursor, limit=3, **options)
        items += getattr(page, attribute)
        if (cursor := page.next_cursor) is None:
            return items


def count_rows(service, table):
    with service.store.database.connect() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_clients_are_paged_in_order_and_searched_as_text(service, people):
    for client_id in CLIENT_IDS:
        enroll_client(service, ADMIN, client_id, people[0][:1], force=True)
    for search, expected in {
        None: CLIENT_IDS,
        "%": ["100%"],
        "_": ["a_b"],
        "\\": ["back\\slash"],
        "e\u0301MI": ["Émile"],
        "strass": ["STRASSE", "Straße"],
        "\0": [],
        "a" * 100_000: [],
    }.items():
        clients = read_all_pages(service, list_clients, "clients", search=search)
        assert [client.client_id for client in clients] == sorted(expected)


@pytest.mark.parametrize("options", [{"cursor": "é"}, {"cursor": "AA"}, {"limit": 0}])
def test_invalid_paging_is_refused(service, options):
    for list_page in (list_clients, list_attempts):
        with pytest.raises(errors.InvalidRequestError, match=next(iter(options))):
            list_page(service, ADMIN, **options)


def test_image_deletion(service, people):
    first, second = enroll_client(service, ADMIN, "alice", people[0][:2]).images
    [other] = enroll_client(service, ADMIN, "bob", people[1][:1]).images
    with pytest.raises(errors.ImageNotFoundError):
        delete_image(service, ADMIN, "alice", other.image_id)
    delete_image(service, ADMIN, "alice", first.image_id)
    assert verify_claim(service, ADMIN, "alice", people[0][0]).similarity < 0.99
    with pytest.raises(errors.LastReferenceError):
        delete_image(service, ADMIN, "alice", second.image_id)
    assert get_client(service, ADMIN, "alice").images == (second,)
    assert count_rows(service, schema.crops) == 2


def test_deletion_leaves_one_entry_without_the_id(service, people):
    enroll_client(service, ADMIN, "alice", people[0][:2])
    identify_face(service, ADMIN, people[0][0])
    verify_claim(service, ADMIN, "alice", people[1][0])
    delete_client(service, create_principal(service, "manage", name="office"), "alice")
    [entry] = list_attempts(service, ADMIN).attempts
    assert (entry.action, entry.client_id, entry.key_name) == ("delete", None, "office")
    assert list_attempts(service, ADMIN, client_id="alice").attempts == (entry,)
    for table in (schema.clients, schema.reference_images, schema.crops, schema.lockouts):
        assert count_rows(service, table) == 0
    for operation in (delete_client, get_client, unlock_client):
        with pytest.raises(errors.ClientNotFoundError):
            operation(service, ADMIN, "alice")
    enroll_client(service, ADMIN, "alice", people[1][:1])
    assert identify_face(service, ADMIN, people[1][0]).matched_client_id == "alice"


def test_attempts_are_filtered_and_paged(service, people):
    door = create_principal(service, "verify", name="door")
    enroll_client(service, ADMIN, "alice", people[0][:1])
    claims = [verify_claim(service, door, "alice", people[index % 2][0]) for index in range(6)]
    verify_claim(service, door, "nobody", people[0][0])
    unlock_client(service, ADMIN, "alice")

    def read_attempts(**options):
        return read_all_pages(service, list_attempts, "attempts", **options)

    attempts = read_attempts()
    assert [attempt.outcome for attempt in reversed(attempts)] == [
        "enrolled",
        *["verified", "rejected"] * 3,
        "client_not_found",
        "unlocked",
    ]
    selected = read_attempts(client_id="alice", action=Action.VERIFY, key_name="door")
    assert [item.attempt_id for item in selected] == [claim.attempt_id for claim in claims[::-1]]
    verified = read_attempts(outcome=[Outcome.VERIFIED])
    assert [item.similarity > item.threshold for item in verified] == [True] * 3
    moment = attempts[4].created_at
    since = read_attempts(since=moment.astimezone(timezone(timedelta(hours=9))))
    assert since == [attempt for attempt in attempts if attempt.created_at >= moment]
    assert since + read_attempts(until=moment.replace(tzinfo=None)) == attempts
    extremes = {
        "since": datetime.min.replace(tzinfo=UTC),
        "until": datetime.max.replace(tzinfo=UTC),
    }
    assert read_attempts(**extremes) == attempts
    manager = create_principal(service, "manage")
    assert {item.similarity for item in list_attempts(service, manager).attempts} == {None}
    assert get_client(service, manager, "alice").threshold is None


def test_old_attempts_and_lockout_counts_expire_once_the_clock_held_for_a_day(
    service, people, advance_clock
):
    verify_claim(service, create_principal(service, "verify"), "nobody", people[0][0])
    advance_clock(89 * 86_400)
    assert len(list_attempts(service, ADMIN).attempts) == 1
    advance_clock(2 * 86_400)
    assert list_attempts(service, ADMIN).attempts == ()
    for expected_count in (1, 0):
        delete_expired_rows(service, Event())
        assert count_rows(service, schema.attempts) == expected_count
        advance_clock(86_400)
    assert count_rows(service, schema.lockouts) == 0


def test_zero_retention_records_nothing(deployment, people):
    service = deployment.open_service(attempt_retention_days=0)
    enroll_client(service, ADMIN, "alice", people[0][:1])
    assert verify_claim(service, ADMIN, "alice", people[0][0]).verified
    assert count_rows(service, schema.attempts) == 0
