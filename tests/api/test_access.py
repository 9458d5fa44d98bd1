import re

import httpx2
import pytest

from tests.api.support import assert_problem, open_socket, read_response, send_headers
from tests.server import create_headers

SCOPES_BY_OPERATION = {
    ("post", "/v1/clients/{client_id}/enroll"): "enroll",
    ("post", "/v1/clients/{client_id}/verify"): "verify",
    ("post", "/v1/compare"): "verify",
    ("post", "/v1/identify"): "identify",
    ("post", "/v1/detect"): None,
    ("get", "/v1/clients"): "read",
    ("get", "/v1/groups"): "read",
    ("get", "/v1/clients/{client_id}"): "read",
    ("get", "/v1/clients/{client_id}/export"): "read",
    ("get", "/v1/clients/{client_id}/images/{image_id}"): "images",
    ("patch", "/v1/clients/{client_id}"): "manage",
    ("delete", "/v1/clients/{client_id}"): "manage",
    ("delete", "/v1/clients/{client_id}/images/{image_id}"): "manage",
    ("post", "/v1/clients/{client_id}/unlock"): "manage",
    ("get", "/v1/attempts"): "read",
    ("post", "/v1/import/table"): "manage,enroll",
    ("post", "/v1/import/clients"): "manage,enroll",
    ("post", "/v1/import/sync"): "manage,enroll",
    ("get", "/v1/keys"): "admin",
    ("post", "/v1/keys"): "admin",
    ("delete", "/v1/keys/{name}"): "admin",
    ("get", "/v1/model"): None,
    ("get", "/v1/key"): None,
    # The scope depends on the body: tests/liveness checks it, and the frames' token.
    ("post", "/v1/sessions"): None,
    ("get", "/v1/sessions/{session_id}"): None,
}


def test_every_route_has_an_expected_scope(server):
    paths = server.client.get("/openapi.json").json()["paths"]
    operations = {(method, path) for path in paths for method in paths[path] if "/v1/" in path}
    assert operations == {*SCOPES_BY_OPERATION, ("post", "/v1/sessions/{session_id}/frames")}


@pytest.mark.parametrize(("method", "template"), SCOPES_BY_OPERATION)
def test_route_needs_a_key_with_its_scope(server, keys, method, template):
    path = re.sub(r"\{\w+\}", "x", template)
    response = server.client.request(method, path, headers={"Authorization": ""})
    assert_problem(response, 401, "unauthorized")
    assert response.headers["www-authenticate"] == "Bearer"
    for scope, key in keys.items():
        response = server.client.request(method, path, headers=create_headers(key))
        is_allowed = SCOPES_BY_OPERATION[method, template] in {
            None,
            scope,
            "read" if scope == "manage" else None,
        }
        assert (response.status_code not in {401, 403}) == is_allowed, (scope, response.text)


@pytest.mark.parametrize("header", [b"Bearer wrong", b"Bearer", b"Basic eDp5", b"Bearer \xff\xfe"])
def test_wrong_key_is_refused(server, header):
    response = server.client.get("/v1/model", headers={"Authorization": header})
    assert_problem(response, 401, "unauthorized")


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics", "/docs", "/openapi.json", "/"])
def test_public_route_needs_no_key(server, path):
    response = httpx2.get(server.url + path, trust_env=False)
    assert response.status_code == 200
    assert response.headers["content-security-policy"].startswith("default-src 'none'")


def test_key_and_scope_are_checked_before_the_body(server, keys):
    for key, status, code in (("wrong", 401, "unauthorized"), (keys["enroll"], 403, "forbidden")):
        with open_socket(server) as connection:
            send_headers(connection, server, {"Content-Length": 1000, **create_headers(key)})
            assert_problem(read_response(connection), status, code)


def test_key_describes_itself(server, keys):
    response = server.client.get("/v1/key", headers=create_headers(keys["verify"]))
    assert (
        response.json().items()
        >= {
            "name": "verify",
            "scopes": ["verify"],
            "liveness": "optional",
            "groups": [],
            "is_admin": False,
        }.items()
    )


def test_scores_are_omitted_without_their_scope(server, keys, people):
    def send_request(method, path, scope, **options):
        response = server.client.request(
            method, path, headers=create_headers(keys[scope]), **options
        )
        assert response.is_success, response.text
        assert not re.search(r'"(similarity|threshold|candidates)"', response.text)
        return response.json()

    assert send_request("post", "/v1/clients/bob/enroll", "enroll", content=people[1][0])["images"]
    assert send_request("post", "/v1/clients/bob/verify", "verify", content=people[1][0])[
        "verified"
    ]
    result = send_request("post", "/v1/identify", "identify", content=people[1][0])
    assert result["matched_client_id"] == "bob"
    assert send_request("get", "/v1/clients/bob", "manage")["threshold_source"]
    assert send_request("get", "/v1/attempts", "manage")["attempts"]


def test_verify_key_cannot_tell_an_unknown_id_from_a_rejection(server, keys, people):
    def observe_claims(client_id):
        responses = [server.verify_claim(client_id, people[1][0], keys["verify"]) for _ in range(6)]
        return [(r.status_code, list(r.json()), r.json().get("verified")) for r in responses]

    assert observe_claims("nobody") == observe_claims("alice")
    assert_problem(server.verify_claim("unknown", people[1][0]), 404, "client_not_found")


def test_key_is_rate_limited_after_its_failures(server, people):
    key = server.create_key("limited", "verify", "--max-failures-per-minute", 2)
    responses = [server.verify_claim(f"id-{index}", people[1][0], key) for index in range(5)]
    assert responses[0].status_code == 200
    assert_problem(responses[-1], 429, "rate_limited")
    assert int(responses[-1].headers["retry-after"]) >= 1
