import json

from tests.api.support import assert_problem
from tests.server import create_headers

TABLE = (
    "No;Image;Display Name;Groups\n007;C:\\HR\\É1.PNG;José;north\n8;2.png;Bo;north\nalice;;Alice;\n"
)


def parse_table(server, paths, **params):
    files, data = (
        {"table": TABLE.encode("utf-16")},
        {"paths": json.dumps(paths, ensure_ascii=False)},
    )
    return server.client.post("/v1/import/table", files=files, data=data, params=params)


def import_records(server, records, images, key=None, **params):
    files = [("records", (None, json.dumps(records, ensure_ascii=False)))]
    files += [("images", images[path]) for record in records for path in record["images"]]
    headers = create_headers(key or server.admin_key)
    response = server.client.post("/v1/import/clients", files=files, params=params, headers=headers)
    assert response.status_code == 200, response.text
    return response.json()["results"]


def test_table_is_previewed_applied_and_synced(server, people):
    images = {"staff/é1.png": people[1][0], "staff/2.png": b"text"}
    response = parse_table(server, list(images))
    assert_problem(response, 422, "missing_column")
    assert response.json()["headers"] == ["No", "Image", "Display Name", "Groups"]
    records = parse_table(server, list(images), column="client_id=No").json()["records"]

    preview = import_records(server, records, images, dry_run=True, include_erased=True)
    assert [result["outcome"] for result in preview] == ["created", "skipped", "updated"]
    assert preview[1]["skipped"][0]["reason"].startswith("invalid_image")
    [alice] = server.client.get("/v1/clients").json()["clients"]
    assert alice["display_name"] is None
    assert import_records(server, records, images, include_erased=True) == preview
    assert server.client.get("/v1/clients/007").json()["display_name"] == "José"

    def sync_clients(**params):
        return server.client.post("/v1/import/sync", json={"client_ids": ["007"]}, params=params)

    expected = {"disabled_client_ids": ["alice"], "imported_count": 2, "needs_confirmation": True}
    assert sync_clients(dry_run=True).json() == expected
    assert_problem(sync_clients(), 409, "confirmation_required")
    assert sync_clients(confirm=True).json() == expected
    assert server.client.get("/v1/clients/alice").json()["status"] == "disabled"
    assert import_records(server, records[2:], images, sync=True)[0]["changed_fields"] == [
        "enabled"
    ]


def test_key_with_groups_imports_only_into_them(server, people):
    body = {"name": "south import", "scopes": ["manage", "enroll"], "groups": ["south"]}
    key = server.client.post("/v1/keys", json=body).json()["key"]
    images = {"é1.png": people[1][0], "2.png": people[2][0]}
    records = parse_table(server, list(images), column="client_id=No").json()["records"]
    records[1]["fields"]["groups"] = []
    results = import_records(server, records, images, key, include_erased=True)
    assert [result["outcome"] for result in results] == ["skipped", "created", "skipped"]
    assert server.client.get("/v1/clients/8").json()["groups"] == ["south"]


def test_invalid_batches_are_refused(server):
    record = {"client_id": "x", "row_number": 2, "images": ["a.png"], "fields": {}}
    for records, expected_text in (("{", "records is invalid"), (json.dumps([record]), "one file")):
        response = server.client.post("/v1/import/clients", files={"records": (None, records)})
        assert_problem(response, 422, "invalid_request", expected_text)
    assert_problem(server.client.post("/v1/import/table", json={}), 422, "invalid_request")
