"""A server with the default model, and people who turn their heads."""

from functools import cache

import pytest

from tests.heads import read_stills
from tests.server import start_server


@pytest.fixture(scope="session")
def alice(faces_directory):
    return read_stills(faces_directory, 2)


@pytest.fixture(scope="session")
def bob(faces_directory):
    return read_stills(faces_directory, 10)


@pytest.fixture(scope="session")
def liveness_server(tmp_path_factory):
    with start_server(tmp_path_factory.mktemp("server"), max_failed_attempts=2) as server:
        yield server


@pytest.fixture
def server(liveness_server, alice):
    """Its only client is alice, and two failures lock an id."""
    liveness_server.enroll_client("alice", [alice[0], alice[15]]).raise_for_status()
    yield liveness_server
    for client in liveness_server.client.get("/v1/clients").json()["clients"]:
        liveness_server.delete_client(client["client_id"])


@pytest.fixture(scope="session")
def get_key(liveness_server):
    """Returns the key with these arguments of `keys create`."""
    return cache(liveness_server.create_key)
