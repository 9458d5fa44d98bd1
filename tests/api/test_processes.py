import os
import signal
import socket
import subprocess
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.api.support import (
    find_worker_pids,
    open_socket,
    read_response,
    requires_linux,
    start_upload,
)
from tests.server import FACEVERIFY_COMMAND, TIMEOUT_SECONDS, create_environment, wait_until


def is_port_closed(server):
    try:
        open_socket(server).close()
    except ConnectionError:
        return True
    return False


@requires_linux
def test_enrollment_survives_sigkill_and_the_port_is_released(serve, tmp_path, people):
    with serve(tmp_path, workers=2) as server:
        assert server.enroll_client("alice", people[0][:3]).status_code == 201
        server.process.kill()
        wait_until(lambda: is_port_closed(server))
    with serve(tmp_path, port=server.port) as restarted:
        assert restarted.admin_key == server.admin_key
        assert restarted.verify_claim("alice", people[0][0]).json()["verified"]
        assert not restarted.verify_claim("alice", people[1][0]).json()["verified"]


@requires_linux
@pytest.mark.parametrize(
    ("workers", "exit_signal"), [(1, signal.SIGINT), (2, signal.SIGINT), (2, signal.SIGTERM)]
)
def test_exit_signal_drains_a_request_in_flight(serve, tmp_path, people, workers, exit_signal):
    image = people[0][0]
    with serve(tmp_path, workers=workers) as server:
        server.enroll_client("alice", [image])
        with start_upload(server, len(image)) as connection:
            server.process.send_signal(exit_signal)
            wait_until(lambda: is_port_closed(server))
            connection.sendall(image)
            assert read_response(connection).json()["verified"]
        assert server.process.wait(TIMEOUT_SECONDS) == 0
        assert {entry["level"] for entry in server.read_log()} == {"info"}


@requires_linux
def test_dead_workers_are_replaced(serve, tmp_path, people):
    with serve(tmp_path, workers=2) as server:
        wait_until(lambda: len(find_worker_pids(server)) == 2)
        initial_pids = find_worker_pids(server)
        for pid in initial_pids:
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: len(set(find_worker_pids(server)) - set(initial_pids)) == 2)
        assert server.enroll_client("alice", people[0][:1]).status_code == 201


def test_banner_names_the_url_and_key_files_but_no_key(shared_server):
    output = shared_server.output_path.read_text()
    for expected in (f"{shared_server.url}/docs", "admin.key", "encryption.key", "curl"):
        assert expected in output
    assert shared_server.admin_key not in output


@pytest.mark.parametrize(
    ("arguments", "settings", "expected_text"),
    [
        (["--port", "BUSY"], {}, "already in use"),
        (["--root-path", "http://host/x"], {}, "not a URL path"),
        (["--model", "missing.npz"], {}, "missing.npz"),
        ([], {"target_far": "0.1%"}, "FACEVERIFY_TARGET_FAR='0.1%'"),
    ],
)
def test_failed_start_explains_itself(tmp_path, arguments, settings, expected_text):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        busy_port = str(listener.getsockname()[1])
        arguments = [busy_port if argument == "BUSY" else argument for argument in arguments]
        result = subprocess.run(
            [*FACEVERIFY_COMMAND, "serve", "--port", "0", *arguments],
            env=create_environment(tmp_path, **settings),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
    assert result.returncode != 0
    assert expected_text in result.stderr
    assert "Traceback" not in result.stderr


@requires_linux
def test_burst_of_connections_reaches_every_worker(serve, tmp_path):
    with serve(tmp_path, workers=2) as server, ExitStack() as stack:
        connections = [stack.enter_context(open_socket(server)) for _ in range(64)]
        for connection in connections:
            connection.sendall(b"GET /v1/key HTTP/1.1\r\nHost: test\r\n\r\n")
            assert read_response(connection).status_code == 401
        counts = Counter(entry["pid"] for entry in server.read_log())
        assert [count >= 10 for count in counts.values()] == [True, True]
        with pytest.raises(OSError, match="in use"):
            socket.create_server(("127.0.0.1", server.port))
