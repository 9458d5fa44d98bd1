"""Client fields, exports and key management over HTTP."""

import csv
import io
import json
import zipfile

import pytest
from PIL import Image

from tests.api.support import assert_problem
from tests.server import create_headers

ALICE = "/v1/clients/alice"


def parse_csv(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def test_patch_changes_only_its_fields(server):
    fields = {"display_name": "Alice", "groups": ["north"], "metadata": {"a": [1]}}
    server.client.patch(ALICE, json={**fields, "expires_at": "9999-12-31"})
    client = server.client.patch(ALICE, json={"enabled": False}).json()
    assert (
        client.items()
        >= {**fields, "expires_at": "9999-12-31T23:59:59Z", "status": "disabled"}.items()
    )
    assert server.client.patch(ALICE, json={"expires_at": None}).json()["expires_at"] is None
    attempts = server.client.get("/v1/attempts?client_id=alice&outcome=updated&outcome=disabled")
    assert [attempt["detail"] for attempt in attempts.json()["attempts"]] == [
        "expires_at",
        "enabled",
        "display_name,groups,metadata,expires_at",
    ]


@pytest.mark.parametrize(
    "body",
    [
        *('{"name": "x"}', '{"enabled": null}', '{"groups": "north"}', '{"metadata": []}', "[", ""),
        *('{"expires_at": "03/04/2027"}', '{"expires_at": 2027}', '{"display_name": "\\ud800"}'),
        *('{"metadata": {"a": NaN}}', '{"metadata": {"a": "\\ud800"}}'),
    ],
)
def test_invalid_patch_is_refused(server, body):
    response = server.client.patch(
        ALICE, content=body, headers={"content-type": "application/json"}
    )
    assert_problem(response, 422, "invalid_request")


def test_patch_without_a_json_type_names_the_header(server):
    response = server.client.patch(ALICE, data={"enabled": "false"})
    assert_problem(response, 422, "invalid_request", "Content-Type")


def test_csv_has_every_filtered_row_as_text(server, keys, people):
    server.client.patch(ALICE, json={"display_name": "=1+1", "groups": ["a", "b"]})
    for _ in range(3):
        server.verify_claim("alice", people[0][0])
    headers = create_headers(keys["read"])
    response = server.client.get(
        "/v1/attempts?format=csv&group=a&outcome=verified", headers=headers
    )
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    rows = parse_csv(response.content)
    assert [(row["client_id"], row["display_name"]) for row in rows] == [("alice", "'=1+1")] * 3
    assert "similarity" not in rows[0]
    [row] = parse_csv(server.client.get("/v1/clients?format=csv", headers=headers).content)
    assert (row["display_name"], row["groups"], row["enabled"]) == ("'=1+1", "a,b", "true")
    assert parse_csv(server.client.get("/v1/clients?format=csv&group=c").content) == []
    assert_problem(
        server.client.get("/v1/attempts?format=csv&client_id=.."), 422, "invalid_request"
    )


def test_export_and_crops_need_their_scopes_and_are_logged(server, keys):
    def export_client(key):
        response = server.client.get(f"{ALICE}/export", headers=create_headers(key))
        return zipfile.ZipFile(io.BytesIO(response.content))

    archive = export_client(keys["manage"])
    assert archive.namelist() == ["client.json", "attempts.csv"]
    image_id = json.loads(archive.read("client.json"))["images"][0]["image_id"]
    crop = server.client.get(f"{ALICE}/images/{image_id}", headers=create_headers(keys["images"]))
    assert (
        crop.headers["content-type"] == Image.open(io.BytesIO(crop.content)).get_format_mimetype()
    )
    assert_problem(server.client.get(f"{ALICE}/images/other"), 404, "image_not_found")
    archive = export_client(server.admin_key)
    assert archive.read(f"images/{image_id}.png") == crop.content
    assert [
        (row["action"], row["key_name"]) for row in parse_csv(archive.read("attempts.csv"))[:3]
    ] == [
        ("export", "admin"),
        ("view_image", "images"),
        ("export", "manage"),
    ]
    server.client.delete(ALICE, params={"keep_attempts": True})
    assert export_client(server.admin_key).namelist() == ["attempts.csv"]
    assert server.client.delete(ALICE).status_code == 204


def test_key_with_a_slash_in_its_name_is_revoked(server):
    created = server.client.post("/v1/keys", json={"name": "north/gate", "scopes": ["verify"]})
    assert server.client.delete("/v1/keys/north%2Fgate").status_code == 204
    response = server.client.get("/v1/key", headers=create_headers(created.json()["key"]))
    assert_problem(response, 401, "unauthorized")


def test_keys_expire_and_stay_listed_when_revoked(server):
    def create_key(**fields):
        return server.client.post("/v1/keys", json={"name": "gate", "scopes": ["verify"], **fields})

    def describe_key(response):
        return server.client.get("/v1/key", headers=create_headers(response.json()["key"]))

    created = create_key(groups=["north"], liveness="required", expires_at="2999-06-30")
    expected = {"groups": ["north"], "liveness": "required", "expires_at": "2999-06-30T23:59:59Z"}
    assert describe_key(created).json().items() >= expected.items()
    assert_problem(create_key(), 422, "invalid_request", "exists")
    assert server.client.delete("/v1/keys/gate").status_code == 204
    assert_problem(server.client.delete("/v1/keys/gate"), 404, "key_not_found")
    assert_problem(describe_key(created), 401, "unauthorized")
    assert_problem(
        describe_key(create_key(expires_at="2020-01-01")), 401, "unauthorized", "expired"
    )
    listing = server.client.get("/v1/keys")
    assert created.json()["key"] not in listing.text
    statuses = [key["status"] for key in listing.json()["keys"] if key["name"] == "gate"]
    assert statuses == ["revoked", "expired"]
    attempts = server.client.get("/v1/attempts?limit=3").json()["attempts"]
    assert [(item["outcome"], item["detail"]) for item in attempts] == [
        (outcome, "gate") for outcome in ("created", "revoked", "created")
    ]
