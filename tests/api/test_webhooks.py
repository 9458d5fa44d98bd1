import json
import time
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from fastapi.testclient import TestClient

from examples.door_receiver import create_receiver
from faceverify.api.metrics import Metrics
from faceverify.api.webhooks import run_webhook_delivery, sign_payload
from faceverify.errors import ConfigurationError
from faceverify.service import attempts, webhooks
from faceverify.service.clients import delete_client, update_client
from faceverify.service.enrollment import enroll_client
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from faceverify.settings import Settings, decode_webhook_secret
from faceverify.storage.webhook_events import read_backlog
from tests.api.support import read_metric
from tests.receiver import SECRET, start_receiver
from tests.server import wait_until


@pytest.fixture
def receiver():
    with start_receiver() as receiver:
        yield receiver


def wait_for_empty_outbox(service):
    wait_until(lambda: not read_backlog(service.store).event_count)


def test_two_replicas_deliver_each_event_once_without_a_log(deployment, receiver, people):
    first, second = (
        deployment.open_service(attempt_retention_days=0, **receiver.settings) for _ in range(2)
    )
    with run_webhook_delivery(first, Metrics()), run_webhook_delivery(second, Metrics()):
        enroll_client(first, ADMIN, "alice", people[0][:1])
        update_client(second, ADMIN, "alice", {"display_name": "Alice"})
        results = [
            verify_claim(item, ADMIN, "alice", people[0][0]) for item in (first, second) * 10
        ]
        wait_for_empty_outbox(first)
    events = sorted(receiver.deliveries, key=lambda event: event["data"]["attempt_id"])
    assert [event["type"] for event in events[:2]] == ["enroll.enrolled", "update.updated"]
    assert [event["data"]["attempt_id"] for event in events[2:]] == [r.attempt_id for r in results]
    assert events[-1]["data"] == {
        "attempt_id": results[-1].attempt_id,
        "created_at": events[-1]["timestamp"],
        "action": "verify",
        "outcome": "verified",
        "client_id": "alice",
        "display_name": "Alice",
        "key_name": "admin",
        "detail": None,
    }


def test_events_survive_sigkill_during_delivery(sqlite_deployment, receiver, people, tmp_path):
    receiver.status = None
    with sqlite_deployment.start_server(**receiver.settings) as server:
        server.enroll_client("alice", people[0][:1])
        assert server.verify_claim("alice", people[0][0]).json()["verified"]
        wait_until(lambda: len(receiver.deliveries) >= 2)
        wait_until(lambda: read_metric(server, "faceverify_webhook_pending_events") == 2)
        process = psutil.Process(server.process.pid)
        for member in (process, *process.children()):
            member.kill()
    # A command needs no webhook setting of its own.
    (tmp_path / "staff.csv").write_text("client_id,display_name\nalice,Alice\n")
    sqlite_deployment.run_command("import", tmp_path / "staff.csv")
    receiver.status = 200
    service = sqlite_deployment.open_service(**receiver.settings)
    with run_webhook_delivery(service, Metrics()):
        wait_for_empty_outbox(service)
    types = sorted(event["type"] for event in receiver.get_accepted())
    assert types == ["enroll.enrolled", "update.updated", "verify.verified"]


def test_retry_keeps_the_time_of_the_decision(deployment, receiver, people):
    service, receiver.status = deployment.open_service(**receiver.settings), 302
    with run_webhook_delivery(service, Metrics()):
        enroll_client(service, ADMIN, "alice", people[0][:1])
        wait_until(lambda: receiver.deliveries)
        receiver.status = 200
        wait_for_empty_outbox(service)
    first, *_, last = receiver.deliveries
    assert (first["timestamp"], first["data"]) == (last["timestamp"], last["data"])
    assert last["received_at"] - first["received_at"] >= 0.8


def test_outbox_follows_rollbacks_erasures_and_bounds(deployment, receiver, people, monkeypatch):
    service = deployment.open_service(**receiver.settings)
    for client_id, images in zip(("alice", "bob"), people, strict=False):
        enroll_client(service, ADMIN, client_id, images[:1])
        verify_claim(service, ADMIN, client_id, images[0])
    with monkeypatch.context() as patch:
        patch.setattr(attempts, "insert_attempt", None)
        with pytest.raises(TypeError):
            verify_claim(service, ADMIN, "bob", people[1][0])
    delete_client(service, ADMIN, "alice", keep_attempts=True)
    assert read_backlog(service.store).event_count == 3
    monkeypatch.setattr(webhooks, "MAX_EVENT_COUNT", 2)
    assert webhooks.trim_outbox(service)[1] == 1
    with run_webhook_delivery(service, Metrics()):
        wait_for_empty_outbox(service)
    events = {(event["type"], event["data"]["client_id"]) for event in receiver.deliveries}
    assert events == {("verify.verified", "bob"), ("delete.deleted", "alice")}
    verify_claim(service, ADMIN, "bob", people[1][0])
    monkeypatch.setattr(webhooks, "MAX_EVENT_AGE", timedelta(seconds=-1))
    assert webhooks.trim_outbox(service) == ((0, None), 1)


@pytest.mark.parametrize("secret", [None, "whsec_c2hvcnQ=", "a passphrase that is not base64!"])
def test_url_needs_a_valid_secret(sqlite_deployment, receiver, secret):
    with pytest.raises(ConfigurationError, match="FACEVERIFY_WEBHOOK_SECRET"):
        sqlite_deployment.open_service(**receiver.settings | {"webhook_secret": secret})


def test_example_opens_once_for_a_fresh_signed_acceptance(capsys):
    client = TestClient(create_receiver(SECRET, "door"))
    secret_key = decode_webhook_secret(Settings(webhook_secret=SECRET).webhook_secret)

    def send_event(event_id, age=0, outcome="verified", key_name="door", key=secret_key):
        timestamp = (datetime.now(UTC) - timedelta(seconds=age)).isoformat()
        data = {"client_id": event_id, "key_name": key_name}
        payload = json.dumps({"type": f"verify.{outcome}", "timestamp": timestamp, "data": data})
        headers = sign_payload(key, event_id, int(time.time()), payload.encode())
        return client.post("/events", content=payload, headers=headers).status_code

    assert send_event("forged", key=b"other") == 401
    assert send_event("old", age=60) == send_event("rejected", outcome="rejected") == 204
    assert send_event("elsewhere", key_name="other") == 204
    assert send_event("fresh") == send_event("fresh") == 204
    assert capsys.readouterr().out == "Opening for 'fresh'\n"
