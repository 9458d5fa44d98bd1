"""Downloads run the hub's real client, in a subprocess, against a local server."""

import hashlib
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from faceverify.errors import ModelError
from faceverify.features.downloads import WeightsFile, load_weights

CONTENT = b"weights" * 1000
FILE = WeightsFile("owner/model", "model.onnx", hashlib.sha256(CONTENT).hexdigest())
DOWNLOADER = f"""
from faceverify.errors import ModelError
from faceverify.features import downloads
from faceverify.features.downloads import WeightsFile, load_weights
downloads.HUB_TIMEOUT_SECONDS = 3
try:
    print(len(load_weights([{FILE!r}], None)))
except ModelError as error:
    print(error)
"""


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, self.headers))
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", f'"{FILE.sha256}"')
        self.send_header("Content-Length", str(len(self.server.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.requests, server.status, server.content = [], 200, CONTENT
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_download(hub, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(tmp_path),
        "NO_PROXY": "127.0.0.1",
    }
    command = [sys.executable, "-c", DOWNLOADER]
    return lambda **changes: subprocess.check_output(
        command, env=environment | changes, text=True, timeout=120
    ).strip()


def test_file_is_downloaded_once_and_again_if_damaged(hub, run_download, tmp_path):
    assert run_download() == "7000"
    assert {path for _, path, _ in hub.requests} == {"/owner/model/resolve/main/model.onnx"}
    # The client adds the versions of other installed libraries only when telemetry is on.
    assert all(headers["User-Agent"].count(";") <= 2 for *_, headers in hub.requests)
    hub.requests.clear()
    assert run_download() == "7000"
    assert hub.requests == []
    [cached_path] = tmp_path.rglob("snapshots/*/model.onnx")
    cached_path.write_bytes(b"damaged")
    assert run_download() == "7000"


def test_cached_file_is_found_offline_after_the_branch_moved(run_download, tmp_path):
    run_download()
    [reference_path] = tmp_path.rglob("refs/main")
    reference_path.write_text("1" * 40)
    assert run_download(HF_HUB_OFFLINE="1") == "7000"


def test_silent_hub_or_socks_proxy_is_a_model_error(run_download):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        assert "timed out" in run_download(HF_ENDPOINT=f"http://{address}")
        proxy = {"http_proxy": f"socks5://{address}", "no_proxy": "", "NO_PROXY": ""}
        assert "timed out" in run_download(**proxy)


def test_refused_download_says_where_to_get_the_file(hub, run_download):
    hub.status = 403
    message = run_download()
    assert all(part in message for part in ("403", FILE.url, "FACEVERIFY_MODEL_DIR"))


def test_download_with_another_hash_is_refused(hub, run_download):
    hub.content = b"other"
    assert f"{FILE.sha256} is expected" in run_download()


def test_directory_is_read_and_checked(tmp_path):
    with pytest.raises(ModelError, match=f"does not hold model.onnx. Download it from {FILE.url}"):
        load_weights([FILE], tmp_path)
    (tmp_path / FILE.name).write_bytes(CONTENT[:100])
    with pytest.raises(ModelError, match=f"100 bytes.* {FILE.sha256} is expected"):
        load_weights([FILE], tmp_path)
    (tmp_path / FILE.name).write_bytes(CONTENT)
    assert load_weights([FILE], tmp_path) == CONTENT
