import base64
import json
import logging

import pytest
from starlette.exceptions import HTTPException

from faceverify.api.logs import JsonFormatter
from faceverify.api.problems import create_problem
from tests.api.support import VERIFY_PATH


def test_request_is_logged_under_its_id(server, people):
    response = server.client.post(
        VERIFY_PATH, content=people[0][0], headers={"X-Request-ID": "r-1"}
    )
    assert response.headers["x-request-id"] == "r-1"
    expected = {
        "level": "info",
        "route": "/v1/clients/{client_id}/verify",
        "status": 200,
        "outcome": "verified",
        "key_name": "admin",
    }
    assert server.wait_for_log_entry("r-1").items() >= expected.items()


def test_unsafe_request_id_is_replaced(server):
    response = server.client.get("/v1/nope", headers={"X-Request-ID": '"}\t{"'})
    assert response.headers["x-request-id"].isalnum()
    assert server.wait_for_log_entry(response.headers["x-request-id"])["code"] == "not_found"


def test_debug_log_holds_no_key_image_or_client_id(server, people):
    text = base64.b64encode(people[0][0]).decode()
    server.enroll_client("alice\u2028", people[1][:1])
    server.verify_claim('alice\n{"message": "forged"}', people[0][0])
    server.verify_claim("alice", people[0][0], key="mistyped-key")
    server.client.post(VERIFY_PATH, json={"image": text})
    server.client.post(VERIFY_PATH, json={"image": text[:-400]})
    response = server.client.get("/v1/model", params={"key": server.admin_key})
    server.wait_for_log_entry(response.headers["x-request-id"])
    log = server.log_path.read_text()
    for secret in (server.admin_key, "mistyped-key", text[:16], "alice", "forged"):
        assert secret not in log


def test_log_level_hides_requests(serve, tmp_path):
    with serve(tmp_path, log_level="warning") as server:
        assert server.client.get("/v1/model").status_code == 200
    assert server.read_log() == []


def test_unexpected_exception_shows_its_message_nowhere(caplog):
    try:
        float("secret")
    except ValueError as error:
        with caplog.at_level(logging.ERROR):
            response = create_problem(error)
    line = JsonFormatter().format(caplog.records[0])
    assert (response.status_code, json.loads(line)["exception"]) == (500, "ValueError")
    assert "secret" not in line + response.body.decode()


@pytest.mark.parametrize(
    ("status", "code"), [(400, "bad_request"), (416, "bad_request"), (503, "server_overloaded")]
)
def test_http_exception_keeps_its_status(status, code):
    response = create_problem(HTTPException(status))
    assert (response.status_code, response.code) == (status, code)
