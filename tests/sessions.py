"""A liveness session on a real server, driven by an actor of tests/heads.py."""

from dataclasses import dataclass, field
from typing import Any

import httpx2

from tests.heads import Actor
from tests.server import Server


@dataclass
class Session:
    server: Server
    key: str
    session_id: str
    token: str
    prompt: str | None = "face_camera"
    responses: list[dict[str, Any]] = field(default_factory=list)

    @property
    def path(self) -> str:
        return f"/v1/sessions/{self.session_id}"

    def send_frame(self, frame: bytes) -> dict[str, Any]:
        headers, files = {"Authorization": f"Bearer {self.token}"}, {"image": frame}
        response = self.server.client.post(f"{self.path}/frames", files=files, headers=headers)
        assert response.status_code == 200, response.text
        self.responses.append(response.json())
        self.prompt = self.responses[-1]["prompt"]
        return self.responses[-1]

    def run_actor(self, actor: Actor) -> dict[str, Any]:
        """Send frames until the session ends or `actor` gives up, and return the result."""
        while self.prompt and (frame := actor(self.prompt)):
            self.send_frame(frame)
        return self.get_result()

    def get_result(self) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {self.key}"}
        return dict(self.server.client.get(self.path, headers=headers).raise_for_status().json())


def request_session(server: Server, key: str | None = None, **body: object) -> httpx2.Response:
    headers = {"Authorization": f"Bearer {key or server.admin_key}"}
    return server.client.post("/v1/sessions", json=body, headers=headers)


def start_session(
    server: Server,
    action: str,
    client_id: str | None = None,
    key: str | None = None,
    **options: bool,
) -> Session:
    response = request_session(server, key, action=action, client_id=client_id, **options)
    assert response.status_code == 201, response.text
    created = response.json()
    return Session(server, key or server.admin_key, created["session_id"], created["token"])
