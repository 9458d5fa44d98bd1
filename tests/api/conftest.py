"""A shared server on a real database, and keys for it."""

import pytest

from tests.server import start_server


@pytest.fixture(scope="session")
def people(orl_faces):
    """The images of each person."""
    return list(orl_faces.values())


@pytest.fixture(scope="session")
def serve(aligned_model_path):
    """`start_server`, with the small aligned model."""

    def start_aligned_server(directory, *arguments, **settings):
        return start_server(directory, "--model", aligned_model_path, *arguments, **settings)

    return start_aligned_server


@pytest.fixture(scope="session")
def shared_server(serve, tmp_path_factory):
    with serve(tmp_path_factory.mktemp("server"), log_level="debug") as server:
        yield server


@pytest.fixture
def server(shared_server, people):
    """The shared server, whose only client is alice, enrolled with the first person's images."""
    response = shared_server.enroll_client("alice", people[0][:3])
    assert response.status_code == 201, response.text
    yield shared_server
    for client in shared_server.client.get("/v1/clients").json()["clients"]:
        shared_server.delete_client(client["client_id"])


@pytest.fixture(scope="session")
def keys(shared_server):
    """A key for each scope but `scores`, by scope."""
    scopes = ("enroll", "verify", "identify", "manage", "read", "images")
    bodies = {scope: {"name": scope, "scopes": [scope]} for scope in scopes}
    return {
        scope: shared_server.client.post("/v1/keys", json=body).json()["key"]
        for scope, body in bodies.items()
    }
