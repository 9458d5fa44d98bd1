"""Disabled and expired clients, and keys that are limited to groups."""

import time
from datetime import UTC, datetime

import pytest

from faceverify.client_fields import ClientStatus
from faceverify.errors import (
    ClientLockedError,
    ClientNotFoundError,
    DuplicateFaceError,
    ForbiddenError,
)
from faceverify.service import attempts, client_lists, clients, exports
from faceverify.service.attempts import list_attempts
from faceverify.service.client_lists import list_clients, list_groups
from faceverify.service.clients import delete_client, get_client, update_client
from faceverify.service.deployment import describe_model
from faceverify.service.enrollment import enroll_client
from faceverify.service.identification import identify_face
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from tests.deployments import create_principal

FIELDS = {
    "ann": {"groups": ["North"], "display_name": "José Núñez"},
    "bob": {"groups": ["south", "north_2"], "metadata": {"salary": "confidential-7f3a"}},
}


@pytest.fixture(autouse=True)
def enroll_clients(service, people):
    for (client_id, fields), images in zip(FIELDS.items(), people, strict=False):
        enroll_client(service, ADMIN, client_id, images[:2])
        update_client(service, ADMIN, client_id, fields)


def list_ids(service, principal=ADMIN, **filters):
    page = list_clients(service, principal, **filters)
    assert page.match_count == len(page.clients)
    return [client.client_id for client in page.clients]


def list_outcomes(service, principal=ADMIN, **filters):
    page = list_attempts(service, principal, **filters)
    assert page.match_count == len(page.attempts)
    return [attempt.outcome for attempt in page.attempts]


def test_inactive_client_is_neither_verified_nor_matched(deployment, service, people, monkeypatch):
    worker, image = deployment.open_service(), people[0][0]

    def is_accepted():
        is_verified = verify_claim(worker, ADMIN, "ann", image).verified
        assert (identify_face(worker, ADMIN, image).display_name == "José Núñez") == is_verified
        return is_verified

    assert is_accepted()
    update_client(service, ADMIN, "ann", {"enabled": False})
    assert not is_accepted()
    assert list_ids(service, status=ClientStatus.DISABLED) == ["ann"]
    expiry = time.time() + 3600
    fields = {"enabled": True, "expires_at": datetime.fromtimestamp(expiry, UTC)}
    update_client(service, ADMIN, "ann", fields)
    assert is_accepted()
    monkeypatch.setattr(time, "time", lambda: expiry + 1)
    assert not is_accepted()
    assert list_ids(service, status=ClientStatus.EXPIRED) == ["ann"]
    assert list_ids(service, status=ClientStatus.ENABLED) == ["bob"]
    assert list_outcomes(service, action="verify") == ["client_disabled", "verified"] * 2


def test_lists_are_filtered(service, people):
    assert list_ids(service, search="JOSE  nu") == list_ids(service, group="north") == ["ann"]
    assert list_ids(service, search="%") == list_ids(service, group="\0") == []
    assert list_outcomes(service, search="nunez") == ["updated", "enrolled"]
    assert list_outcomes(service, group="SOUTH", outcome=["enrolled", "deleted"]) == ["enrolled"]
    assert [group.name for group in list_groups(service, ADMIN).groups] == [
        "North",
        "north_2",
        "south",
    ]
    for _ in range(5):
        verify_claim(service, ADMIN, "bob", people[0][0])
    assert list_ids(service, status=ClientStatus.LOCKED) == ["bob"]
    assert list_ids(service, status=ClientStatus.ENABLED) == ["ann"]
    with service.store.database.connect() as connection:
        rows = connection.exec_driver_sql("SELECT * FROM clients").all()
    assert "confidential" not in repr(rows)
    assert get_client(service, ADMIN, "bob").metadata == FIELDS["bob"]["metadata"]


def test_foreign_id_is_like_an_unknown_one_and_is_not_locked(service, people):
    door = create_principal(service, "verify", groups=["north"])
    assert verify_claim(service, door, "ann", people[0][0]).verified
    for client_id, outcome in (("bob", "client_not_in_group"), ("nobody", "client_not_found")):
        for _ in range(5):
            assert not verify_claim(service, door, client_id, people[1][0]).verified
        assert list_outcomes(service, client_id=client_id, action="verify") == [outcome] * 5
        with pytest.raises(ClientLockedError):
            verify_claim(service, door, client_id, people[1][0])
    assert verify_claim(service, ADMIN, "bob", people[1][0]).verified


def test_identify_searches_and_counts_only_its_groups(service, people):
    for index, images in enumerate(people[2:14]):
        enroll_client(service, ADMIN, f"other {index}", images[:1], force=True)
    door = create_principal(service, "identify,scores", groups=["north"])
    result = identify_face(service, door, people[1][0])
    assert result.matched_client_id is None
    [candidate] = identify_face(service, door, people[0][0]).candidates
    assert candidate.client_id == "ann"
    assert candidate.threshold < identify_face(service, ADMIN, people[0][0]).candidates[0].threshold


def test_manager_acts_only_on_its_groups(service, people):
    manager = create_principal(service, "manage,enroll,images,verify", groups=["north"])
    image_id = get_client(service, ADMIN, "bob").images[0].image_id
    for function, *arguments in (
        [get_client],
        [update_client, {"enabled": False}],
        [delete_client],
        [clients.unlock_client],
        [clients.delete_image, image_id],
        [exports.export_client],
        [exports.view_crop, image_id],
        [verify_claim, people[1][0]],
    ):
        with pytest.raises(ClientNotFoundError):
            function(service, manager, "bob", *arguments)
    assert list_ids(service, manager) == ["ann"]
    assert list_clients(service, manager).client_count == 1
    assert describe_model(service, manager).client_count == 1
    assert (
        list_ids(service, manager, group="south")
        == list_outcomes(service, manager, client_id="bob")
        == []
    )
    with pytest.raises(ForbiddenError, match="south"):
        update_client(service, manager, "ann", {"groups": ["north", "south"]})
    with pytest.raises(ForbiddenError, match="outside"):
        enroll_client(service, manager, "bob", people[2][:1], replace=True)
    with pytest.raises(DuplicateFaceError, match="as another client"):
        enroll_client(service, manager, "new", people[1][:1])
    enroll_client(service, manager, "new", people[2][:1])
    assert get_client(service, ADMIN, "new").groups == ["north"]


def test_kept_attempts_stay_in_their_group_until_a_full_deletion(service, people):
    payroll = create_principal(service, "read", groups=["north"])
    verify_claim(service, ADMIN, "ann", people[0][0])
    delete_client(service, ADMIN, "ann", keep_attempts=True)
    assert list_ids(service) == ["bob"]
    [attempt] = list_attempts(service, payroll, outcome=["verified"]).attempts
    assert (attempt.client_id, attempt.display_name) == ("ann", None)
    delete_client(service, ADMIN, "ann")
    assert list_outcomes(service, client_id="ann") == ["deleted"]
    with pytest.raises(ClientNotFoundError):
        delete_client(service, ADMIN, "ann")


def test_csv_spans_pages(service, monkeypatch):
    for module in (attempts, client_lists):
        monkeypatch.setattr(module, "MAX_LIMIT", 1)
    attempt_ids = [attempt.attempt_id for attempt in list_attempts(service, ADMIN).attempts]
    for export, expected in (
        (exports.export_clients, ["ann", "bob"]),
        (exports.export_attempts, attempt_ids),
    ):
        lines = b"".join(export(service, ADMIN)).decode().splitlines()
        assert [line.partition(",")[0] for line in lines[1:]] == expected
