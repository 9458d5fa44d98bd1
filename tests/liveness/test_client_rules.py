"""A session obeys the rules of the single-image routes, and raises the same events."""

from tests.heads import follow_prompts
from tests.receiver import start_receiver
from tests.server import start_server, wait_until
from tests.sessions import start_session


def test_groups_disabled_clients_and_events(tmp_path, alice):
    with start_receiver() as receiver, start_server(tmp_path, **receiver.settings) as server:

        def run_session(action, client_id, key, head=alice):
            result = start_session(server, action, client_id, key).run_actor(follow_prompts(head))
            return result["status"], result["reason"], result["display_name"]

        north, south = (
            server.create_key(group, "enroll,verify,identify", "--groups", group)
            for group in ("north", "south")
        )
        assert run_session("enroll", "alice", north) == ("succeeded", None, None)
        client = server.client.patch("/v1/clients/alice", json={"display_name": "Alice"}).json()
        assert client["groups"] == ["north"]
        assert run_session("verify", "alice", north) == ("succeeded", None, "Alice")
        assert run_session("verify", "alice", south) == ("failed", "rejected", None)
        assert run_session("identify", None, south) == ("failed", "unmatched", None)
        server.client.patch("/v1/clients/alice", json={"enabled": False}).raise_for_status()
        assert run_session("verify", "alice", north) == ("failed", "rejected", None)
        mirrored = {-pan: frame for pan, frame in alice.items()}
        assert run_session("verify", "alice", north, mirrored)[1] == "liveness_failed"

        expected_types = {
            "enroll.enrolled",
            "verify.verified",
            "verify.client_not_in_group",
            "verify.client_disabled",
            "verify.liveness_failed",
        }
        wait_until(lambda: expected_types <= {event["type"] for event in receiver.deliveries})
