"""Browser tests. They run when FACEVERIFY_TEST_BROWSER names a Chromium on PATH, or its path."""

import os
import shutil
from functools import cache
from urllib.parse import quote

import pytest
lazy from playwright.sync_api import sync_playwright

from tests.browser.camera import FakeCamera
from tests.server import start_server
lazy from tests.browser.console import Console

BROWSER_NAME = os.environ.get("FACEVERIFY_TEST_BROWSER")
collect_ignore_glob = [] if BROWSER_NAME else ["test_*.py"]


@pytest.fixture(scope="session")
def camera(tmp_path_factory):
    return FakeCamera(tmp_path_factory.mktemp("camera") / "camera.y4m")


# Playwright holds the thread's event loop, so it must stop before other packages' tests run.
@pytest.fixture(scope="package")
def browser(camera):
    executable_path = shutil.which(BROWSER_NAME)
    assert executable_path, f"FACEVERIFY_TEST_BROWSER={BROWSER_NAME} is not an executable"
    arguments = [
        "--disable-gpu",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={camera.path}",
        # console.test is the test server as an insecure origin. No other name resolves.
        "--host-resolver-rules=MAP console.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
    ]
    camera.show_faces()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path, args=arguments)


@pytest.fixture
def console(browser):
    # A zone far from UTC exposes a local time that is sent as UTC.
    options = {"permissions": ["camera"], "timezone_id": "Asia/Tokyo", "locale": "en-GB"}
    with browser.new_context(**options) as context:
        console = Console(context.new_page())
        yield console
    assert console.faults == []


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory):
    with start_server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def server(shared_server):
    """A server with the default model and no clients."""
    yield shared_server
    for client in shared_server.client.get("/v1/clients").json()["clients"]:
        path = f"/v1/clients/{quote(client['client_id'], safe='')}"
        shared_server.client.delete(path).raise_for_status()


@pytest.fixture(scope="package")
def get_key(shared_server):
    """Returns a key with the comma-separated scopes and the liveness mode."""

    @cache
    def get_key(scopes, liveness="optional"):
        name = f"{scopes.replace(',', '-')}-{liveness}"
        return shared_server.create_key(name, scopes, "--liveness", liveness)

    return get_key


@pytest.fixture(scope="session")
def alice(orl_faces):
    return next(iter(orl_faces.values()))


@pytest.fixture(scope="session")
def bob(orl_faces):
    return list(orl_faces.values())[1]


@pytest.fixture
def enrolled_server(server, alice):
    """A server whose one client is "alice", with two references."""
    server.enroll_client("alice", alice[:2]).raise_for_status()
    return server


@pytest.fixture
def locked_server(enrolled_server, bob):
    """A server on which "alice" is locked."""
    for _ in range(5):
        assert not enrolled_server.verify_claim("alice", bob[0]).json()["verified"]
    return enrolled_server
