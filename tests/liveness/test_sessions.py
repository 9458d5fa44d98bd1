"""Sessions through HTTP."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from faceverify.service.sessions import MAX_PENDING_COUNT
from tests.api.support import assert_problem, open_socket, read_response, send_headers
from tests.browser.camera import compose_frame
from tests.heads import follow_prompts, interpolate_stills
from tests.server import create_headers
from tests.sessions import request_session, start_session


def mirror_head(head):
    return {-pan: frame for pan, frame in head.items()}


def reveal_first_turn(session, head):
    while session.prompt == "face_camera":
        session.send_frame(head[0])
    return session


def list_outcomes(server, client_id):
    attempts = server.client.get("/v1/attempts", params={"client_id": client_id}).json()["attempts"]
    return [attempt["outcome"] for attempt in attempts if attempt["action"] == "verify"]


def get_failure_count(server):
    return server.client.get("/v1/clients/alice").json()["failed_attempt_count"]


def test_genuine_session_makes_one_claim_and_ends_once(server, get_key, alice):
    session = start_session(server, "verify", "alice", get_key("door", "verify"))
    assert session.get_result()["status"] == "pending"
    result = session.run_actor(follow_prompts(alice))
    assert (result["status"], result["verified"], result["reason"]) == ("succeeded", True, None)
    assert "similarity" not in result
    assert {"turn_left", "turn_right"} < {response["prompt"] for response in session.responses}
    assert session.responses[0].keys() == {"status", "prompt", "quality_issues", "box"}
    assert session.send_frame(alice[0])["status"] == "succeeded"
    assert session.get_result() == result
    assert list_outcomes(server, "alice") == ["verified"]
    assert get_failure_count(server) == 0


def test_unknown_id_looks_like_an_impostor(server, get_key, bob):
    results = []
    for client_id in ("alice", "nobody"):
        key = get_key("door", "verify")
        for _ in range(2):
            result = start_session(server, "verify", client_id, key).run_actor(follow_prompts(bob))
        assert result.pop("attempt_id")
        results.append(result | {"client_id": None})
        response = request_session(server, key, action="verify", client_id=client_id)
        assert_problem(response, 429, "client_locked")
    assert results[0] == results[1]
    assert (results[0]["status"], results[0]["reason"]) == ("failed", "rejected")
    assert get_failure_count(server) == 2


def test_wrong_turn_fails_and_counts(server, alice):
    result = start_session(server, "verify", "alice").run_actor(follow_prompts(mirror_head(alice)))
    assert (result["status"], result["verified"]) == ("failed", False)
    assert (result["reason"], result["challenge_failure"]) == ("liveness_failed", "wrong_direction")
    assert list_outcomes(server, "alice") == ["liveness_failed"]
    assert get_failure_count(server) == 1


def test_sessions_opened_in_advance_reveal_no_turn_past_the_lockout(server, alice):
    sessions = [start_session(server, "verify", "alice") for _ in range(3)]
    assert get_failure_count(server) == 0
    for session in sessions:
        reveal_first_turn(session, alice)
    assert [session.get_result()["reason"] for session in sessions] == [None, None, "client_locked"]
    assert sessions[2].prompt is None
    # Its own count must not lock out the session that passes.
    assert sessions[1].run_actor(follow_prompts(alice))["verified"]


def test_only_an_abandoned_session_counts_against_the_key(server, get_key, alice):
    key = get_key("strict", "identify", "--max-failures-per-minute", "1")
    for _ in range(2):
        result = start_session(server, "identify", key=key).run_actor(follow_prompts(alice))
        assert (result["verified"], result["client_id"]) == (True, "alice")
    reveal_first_turn(start_session(server, "identify", key=key), alice)
    assert_problem(request_session(server, key, action="identify"), 429, "rate_limited")


def test_identify_matches_no_unenrolled_person(server, bob):
    result = start_session(server, "identify").run_actor(follow_prompts(bob))
    assert (result["status"], result["client_id"], result["reason"]) == (
        "failed",
        None,
        "unmatched",
    )


def test_enroll_stores_three_references(server, get_key, alice, bob):
    key = get_key("desk", "enroll")
    actor = follow_prompts(interpolate_stills(bob))
    result = start_session(server, "enroll", "bob", key).run_actor(actor)
    assert result["status"] == "succeeded"
    assert result["attempt_id"]
    images = server.client.get("/v1/clients/bob").json()["images"]
    assert [image["quality_issues"] for image in images] == [[], [], []]
    assert server.verify_claim("bob", bob[0]).json()["verified"]
    assert_problem(request_session(server, key, action="enroll", client_id="bob"), 403, "forbidden")
    result = start_session(server, "enroll", "carol", key).run_actor(follow_prompts(alice))
    assert (result["status"], result["reason"]) == ("failed", "duplicate_face")
    session = start_session(server, "enroll", "carol", force=True)
    assert session.run_actor(follow_prompts(alice))["status"] == "succeeded"


def test_frame_without_a_usable_face_stays_pending(server, alice, bob, tmp_path):
    session = start_session(server, "verify", "alice")
    for faces in ((), (alice[0], bob[0])):
        compose_frame(*faces, scale=0.8).save(tmp_path / "frame.png")
        progress = session.send_frame((tmp_path / "frame.png").read_bytes())
        assert (progress["status"], progress["prompt"], progress["box"]) == (
            ("pending", "face_camera", None)
        )
    headers = create_headers(session.token)
    response = server.client.post(f"{session.path}/frames", content=b"\0text", headers=headers)
    assert_problem(response, 422, "invalid_image")
    assert session.run_actor(follow_prompts(alice))["verified"]


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ({"action": "verify"}, 422, "invalid_request"),
        ({"action": "identify", "client_id": "alice"}, 422, "invalid_request"),
        ({"action": "delete", "client_id": "alice"}, 422, "invalid_request"),
        ({"action": "verify", "client_id": "a/b"}, 422, "invalid_request"),
        ({"action": "verify", "client_id": "alice", "force": True}, 422, "invalid_request"),
        ({"action": "verify", "client_id": "unknown"}, 404, "client_not_found"),
    ],
)
def test_invalid_request(server, body, status, code):
    assert_problem(request_session(server, **body), status, code)


def test_token_and_key_each_work_for_one_thing(server, get_key, alice):
    key = get_key("door", "verify")
    session, other = (start_session(server, "verify", "alice", key) for _ in range(2))
    assert_problem(request_session(server, key, action="identify"), 403, "forbidden")
    assert_problem(server.client.get(session.path), 404, "session_not_found")
    response = server.client.get(session.path, headers=create_headers(session.token))
    assert_problem(response, 401, "unauthorized")
    assert_problem(server.verify_claim("alice", alice[0], session.token), 401, "unauthorized")
    for token in (other.token, key):
        # The response comes although the body is never sent.
        with open_socket(server) as connection:
            headers = {"Content-Length": 1000, **create_headers(token)}
            send_headers(connection, server, headers, f"{session.path}/frames")
            assert_problem(read_response(connection), 401, "unauthorized")


def test_deleting_the_client_or_revoking_the_key_ends_its_sessions(server, get_key, alice):
    revoked = start_session(server, "identify", key=get_key("lost", "identify"))
    server.run_command("keys", "revoke", "lost")
    pending, matched = start_session(server, "verify", "alice"), start_session(server, "identify")
    assert matched.run_actor(follow_prompts(alice))["client_id"] == "alice"
    server.delete_client("alice")
    for session in (revoked, pending, matched):
        headers = create_headers(session.token)
        response = server.client.post(f"{session.path}/frames", content=alice[0], headers=headers)
        assert_problem(response, 401, "unauthorized")


def test_required_key_takes_sessions_only(server, get_key, alice):
    key = get_key("gate", "verify,identify,enroll", "--liveness", "required")
    headers = create_headers(key)
    assert server.client.get("/v1/key", headers=headers).json()["liveness"] == "required"
    for path in ("clients/alice/verify", "clients/bob/enroll", "identify"):
        response = server.client.post(f"/v1/{path}", content=alice[0], headers=headers)
        assert_problem(response, 403, "liveness_required")
    assert start_session(server, "verify", "alice", key).run_actor(follow_prompts(alice))[
        "verified"
    ]


def test_pending_sessions_are_bounded(server, get_key):
    key = get_key("busy", "identify")
    for _ in range(MAX_PENDING_COUNT):
        start_session(server, "identify", key=key)
    assert_problem(request_session(server, key, action="identify"), 429, "rate_limited", "pending")


def test_only_the_element_and_frames_allow_other_origins(server):
    session, origin = start_session(server, "identify"), {"Origin": "https://shop.example"}
    preflight = origin | {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    for method, path, headers, expected in (
        ("GET", "/capture.js", origin, "*"),
        ("OPTIONS", f"{session.path}/frames", preflight, "*"),
        ("POST", f"{session.path}/frames", origin, "*"),
        ("OPTIONS", "/v1/sessions", preflight, None),
        ("GET", session.path, origin, None),
        ("GET", "/v1/clients/capture.js", origin, None),
        ("GET", "/scripts/main.js", origin, None),
    ):
        response = server.client.request(method, path, headers=headers)
        assert response.headers.get("access-control-allow-origin") == expected, path


def test_concurrent_frames_on_two_workers_make_one_claim(deployment, alice):
    with (
        deployment.start_server(workers=2, model="default") as server,
        ThreadPoolExecutor(4) as executor,
    ):
        start_session(server, "enroll", "alice").run_actor(follow_prompts(alice))
        session, actor = start_session(server, "verify", "alice"), follow_prompts(alice)
        while session.prompt:
            frame = actor(session.prompt)
            list(executor.map(session.send_frame, [frame] * 4))
            session.send_frame(frame)
        assert session.get_result()["verified"]
        assert list_outcomes(server, "alice") == ["verified"]


def test_session_follows_groups_and_names_the_client(server, get_key, alice):
    server.client.patch("/v1/clients/alice", json={"groups": ["north"], "display_name": "Alice"})
    results = {}
    for group in ("north", "south"):
        session = start_session(
            server, "verify", "alice", get_key(group, "verify", "--groups", group)
        )
        reveal_first_turn(session, alice)
        assert get_failure_count(server) == (group == "north")
        result = session.run_actor(follow_prompts(alice))
        results[group] = (result["reason"], result["display_name"])
    assert results == {"north": (None, "Alice"), "south": ("rejected", None)}
    assert list_outcomes(server, "alice") == ["client_not_in_group", "verified"]
