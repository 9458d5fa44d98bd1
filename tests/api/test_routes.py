import unicodedata
from datetime import UTC, datetime, timedelta, timezone
from urllib.parse import quote

import pytest

from tests.api.support import VERIFY_PATH, assert_problem


def test_genuine_claim_is_verified_and_impostor_is_rejected(server, people):
    genuine = server.verify_claim("alice", people[0][0]).json()
    impostor = server.verify_claim("alice", people[1][0]).json()
    assert set(genuine) == {
        "client_id",
        "verified",
        "similarity",
        "threshold",
        "attempt_id",
        "quality_issues",
    }
    assert (genuine["verified"], impostor["verified"]) == (True, False)
    assert impostor["similarity"] < genuine["threshold"] < genuine["similarity"]


def test_enrollment_is_idempotent_and_replace_replaces(server, people):
    first = server.enroll_client("bob", people[1][:2])
    assert first.status_code == 201
    assert set(first.json()) == {"client_id", "images", "threshold"}
    assert server.enroll_client("bob", people[1][:2]).json() == first.json()
    replaced = server.enroll_client("bob", people[1][2:3], replace=True).json()
    assert server.client.get("/v1/clients/bob").json()["images"] == replaced["images"]


def test_duplicate_face_needs_force(server, people):
    assert_problem(server.enroll_client("bob", people[0][:1]), 409, "duplicate_face")
    assert server.enroll_client("bob", people[0][:1], force=True).status_code == 201


def test_enrollment_with_one_bad_image_stores_nothing(server, people):
    response = server.enroll_client("bob", [people[1][0], b"text"])
    assert_problem(response, 422, "invalid_image", "images[1]")
    assert_problem(server.client.get("/v1/clients/bob"), 404, "client_not_found")


def test_identify_ranks_candidates(server, people):
    server.enroll_client("bob", people[1][:3])
    result = server.client.post("/v1/identify", content=people[1][0]).json()
    assert result["matched_client_id"] == "bob"
    assert [candidate["client_id"] for candidate in result["candidates"]] == ["bob", "alice"]
    result = server.client.post("/v1/identify?limit=1", content=people[2][0]).json()
    assert (result["matched_client_id"], len(result["candidates"])) == (None, 1)


def test_compare_decides_and_names_a_bad_image(server, people):
    def compare_images(source, target):
        files = {"target_image": target, "source_image": source}
        return server.client.post("/v1/compare", files=files)

    assert compare_images(people[0][0], people[0][0]).json()["verified"]
    assert not compare_images(people[0][0], people[1][0]).json()["verified"]
    assert_problem(compare_images(b"text", people[0][0]), 422, "invalid_image", "source_image")


def test_references_can_be_deleted_but_not_the_last(server):
    images = server.client.get("/v1/clients/alice").json()["images"]
    paths = [f"/v1/clients/alice/images/{image['image_id']}" for image in images]
    assert [server.client.delete(path).status_code for path in paths[:2]] == [204, 204]
    assert_problem(server.client.delete(paths[0]), 404, "image_not_found")
    assert_problem(server.client.delete(paths[2]), 409, "last_reference")


def test_lockout_ends_with_unlock(server, people):
    for _ in range(5):
        assert server.verify_claim("alice", people[1][0]).status_code == 200
    response = server.verify_claim("alice", people[0][0])
    assert_problem(response, 429, "client_locked")
    assert 1 <= int(response.headers["retry-after"]) <= 30
    assert server.client.post("/v1/clients/alice/unlock").status_code == 204
    assert server.verify_claim("alice", people[0][0]).json()["verified"]


def test_clients_are_paged_and_searched(server, people):
    server.enroll_client("bob", people[1][:1])
    first = server.client.get("/v1/clients?limit=1").json()
    second = server.client.get("/v1/clients", params={"cursor": first["next_cursor"]}).json()
    assert [c["client_id"] for c in first["clients"] + second["clients"]] == ["alice", "bob"]
    assert second["next_cursor"] is None
    assert server.client.get("/v1/clients?search=bo").json()["clients"] == second["clients"]


def test_attempts_are_filtered_by_a_time_with_an_unescaped_offset(server, people):
    attempt_id = server.verify_claim("alice", people[0][0]).json()["attempt_id"]
    time = (datetime.now(UTC) - timedelta(hours=1)).astimezone(timezone(timedelta(hours=2)))

    def list_attempt_ids(query):
        page = server.client.get(f"/v1/attempts?client_id=alice&action=verify&{query}").json()
        return [attempt["attempt_id"] for attempt in page["attempts"]]

    assert list_attempt_ids(f"since={time.isoformat()}") == [attempt_id]
    assert list_attempt_ids(f"until={time.isoformat()}") == []
    assert list_attempt_ids("since=2020-01-01") == [attempt_id]


def test_model_is_described(server, aligned_model):
    assert (
        server.client.get("/v1/model").json()["model"]["fingerprint"] == aligned_model.fingerprint
    )


@pytest.mark.parametrize(
    "client_id", ["Zoë 山田 🙂", "a+b c&d?e#f", "100%2F", "<img src=x onerror=alert(1)>", "x" * 128]
)
def test_client_id_round_trips(server, people, client_id):
    assert server.enroll_client(client_id, people[1][:1]).json()["client_id"] == client_id
    decomposed = unicodedata.normalize("NFD", client_id)
    assert server.verify_claim(decomposed, people[1][0]).json()["verified"]


@pytest.mark.parametrize("encoded_id", ["a%0Ab", "a%00", "Jos%E9", "%2E%2E", "a%2Fb", "x" * 129])
def test_invalid_client_id_is_refused(server, people, encoded_id):
    response = server.client.post(f"/v1/clients/{encoded_id}/enroll", content=people[1][0])
    assert_problem(response, 422, "invalid_request", "client_id")


def test_encoded_slash_does_not_select_another_route(server):
    image_id = server.client.get("/v1/clients/alice").json()["images"][0]["image_id"]
    response = server.client.delete(f"/v1/clients/{quote(f'alice/images/{image_id}', safe='')}")
    assert_problem(response, 422, "invalid_request")
    assert server.client.get("/v1/clients/alice").json()["reference_count"] == 3


def test_target_far_can_only_be_stricter(server, people):
    def verify_claim(**params):
        return server.verify_claim("alice", people[0][0], **params)

    assert verify_claim(target_far=1e-5).json()["threshold"] > verify_claim().json()["threshold"]
    assert_problem(verify_claim(target_far=0.01), 422, "invalid_request", "target_far")


@pytest.mark.parametrize(
    "query",
    [
        "targetfar=1e-5",
        "target-far=1e-5",
        "target_far=1e-5&target_far=1e-3",
        "target_far=0,0001",
        "target_far=",
        "target_far=nan",
        "target_far=0",
    ],
)
def test_mistyped_query_is_not_ignored(server, people, query):
    response = server.client.post(f"{VERIFY_PATH}?{query}", content=people[0][0])
    assert_problem(response, 422, "invalid_request", "target_far")


@pytest.mark.parametrize(
    "path",
    [
        "/v1/clients?limit=0",
        "/v1/clients?cursor=%00",
        "/v1/attempts?limit=1001",
        "/v1/attempts?cursor=99999999999999999999999",
        "/v1/attempts?since=yesterday",
        "/v1/attempts?outcome=other",
    ],
)
def test_invalid_query_value_is_named(server, path):
    name = path.partition("?")[2].partition("=")[0]
    assert_problem(server.client.get(path), 422, "invalid_request", name)


def test_routing_errors_are_problems(server):
    for path in ("/v1/nope", "/nope", "/v1/clients/", "/docs/nope"):
        assert_problem(server.client.get(path), 404, "not_found")
        assert server.client.post(path).headers["content-type"] == "application/problem+json"
    response = server.client.get(VERIFY_PATH)
    assert_problem(response, 405, "method_not_allowed")
    assert response.headers["allow"] == "POST"
    assert server.client.put("/v1/clients/alice").headers["allow"] == "DELETE, GET, PATCH"
