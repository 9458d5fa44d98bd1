import gzip
import mmap
import select
import sqlite3
import urllib.error
import urllib.request
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from faceverify.api.body import MAX_REQUEST_BYTES
from faceverify.imaging.limits import MAX_IMAGE_BYTES
from tests.api.support import (
    VERIFY_PATH,
    assert_problem,
    open_socket,
    read_metric,
    read_response,
    requires_linux,
    send_headers,
    start_upload,
)
from tests.server import wait_until

ENROLL_PATH = "/v1/clients/bob/enroll"
MULTIPART_HEAD = b'--b\r\nContent-Disposition: form-data; name="images"; filename="a"\r\n\r\n'


@pytest.mark.parametrize(
    ("path", "content_type", "byte_count"),
    [
        (VERIFY_PATH, "image/jpeg", MAX_IMAGE_BYTES + 1),
        (VERIFY_PATH, "application/json", 2 * MAX_IMAGE_BYTES),
        (ENROLL_PATH, "multipart/form-data; boundary=b", MAX_REQUEST_BYTES + 1),
    ],
)
def test_declared_length_is_refused_before_the_body(server, path, content_type, byte_count):
    with open_socket(server) as connection:
        headers = {"Content-Length": byte_count, "Content-Type": content_type}
        send_headers(connection, server, headers, path)
        assert_problem(read_response(connection), 413, "payload_too_large")


@pytest.mark.parametrize(
    ("path", "content_type", "head", "byte_count"),
    [
        (ENROLL_PATH, "image/png", b"", MAX_IMAGE_BYTES),
        (VERIFY_PATH, "multipart/form-data; boundary=b", MULTIPART_HEAD, MAX_IMAGE_BYTES * 3 // 2),
    ],
)
def test_chunked_upload_is_refused_before_its_end(server, path, content_type, head, byte_count):
    with open_socket(server) as connection:
        headers = {"Transfer-Encoding": "chunked", "Content-Type": content_type}
        send_headers(connection, server, headers, path)
        chunk = head + bytes(byte_count + 1000)
        connection.sendall(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        assert_problem(read_response(connection), 413, "payload_too_large", "body")


def test_oversized_part_is_named(server, people):
    response = server.enroll_client("bob", [people[1][0], bytes(MAX_IMAGE_BYTES + 1)])
    assert_problem(response, 413, "payload_too_large", "images[1]")


def test_caller_that_sends_its_whole_body_first_gets_the_early_response(server):
    # urllib reads only after it has written, and asks the server to close the connection.
    request = urllib.request.Request(server.url + VERIFY_PATH, bytes(MAX_IMAGE_BYTES))
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)


@requires_linux
def test_image_at_the_limit_is_accepted_and_never_written_to_disk(server, people):
    def count_written_bytes():
        lines = Path(f"/proc/{server.process.pid}/io").read_text().splitlines()
        return int(dict(line.split(": ") for line in lines)["wchar"])

    initial_count = count_written_bytes()
    response = server.verify_claim("alice", people[0][0].ljust(MAX_IMAGE_BYTES, b"\0"))
    assert response.json()["verified"]
    assert count_written_bytes() - initial_count < MAX_IMAGE_BYTES // 4


@requires_linux
def test_refused_uploads_leave_memory(server, people):
    def read_resident_bytes():
        page_count = int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1])
        return page_count * mmap.PAGESIZE

    initial_bytes = read_resident_bytes()
    large_image = people[1][0].ljust(MAX_IMAGE_BYTES, b"\0")
    for _ in range(3):
        response = server.enroll_client("bob", [large_image, bytes(MAX_IMAGE_BYTES)])
        assert_problem(response, 422, "invalid_image")
    wait_until(lambda: read_resident_bytes() - initial_bytes < MAX_IMAGE_BYTES)


def test_endless_and_malformed_headers_are_refused(server):
    for request in (b"GET / HTTP/1.1\r\nX: ".ljust(65_537, b"x"), b"\x16\x03\x01"):
        with open_socket(server) as connection:
            connection.sendall(request)
            assert_problem(read_response(connection), 400, "bad_request")


def test_buffered_uploads_are_bounded(server, people):
    def wait_for_buffer(expected):
        wait_until(lambda: read_metric(server, "faceverify_buffered_upload_bytes") == expected)

    with ExitStack() as stack:
        for _ in range(8):
            connection = stack.enter_context(start_upload(server, MAX_IMAGE_BYTES))
            connection.sendall(bytes(MAX_IMAGE_BYTES - 1))
        wait_for_buffer(8 * (MAX_IMAGE_BYTES - 1))
        assert_problem(server.verify_claim("alice", people[0][0]), 503, "server_overloaded")
    wait_for_buffer(0)
    assert server.verify_claim("alice", people[0][0]).json()["verified"]


def test_slow_uploads_and_headers_time_out(serve, tmp_path):
    with (
        serve(tmp_path, upload_timeout_seconds=0.5) as server,
        open_socket(server) as silent,
        open_socket(server) as incomplete,
        start_upload(server, 10**6) as stalled,
        start_upload(server, 10**6) as slow,
    ):
        incomplete.sendall(b"GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n")
        assert read_response(incomplete).status_code == 200
        incomplete.sendall(b"GET /healthz HTTP/1.1\r\n")
        stalled.sendall(bytes(500_000))
        while not select.select([slow], [], [], 0.13)[0]:
            slow.sendall(b"x")
        assert_problem(read_response(slow), 408, "request_timeout")
        assert_problem(read_response(stalled), 408, "request_timeout", "500,000 bytes")
        assert [connection.recv(1) for connection in (silent, incomplete, stalled)] == [b""] * 3


def test_full_queue_is_refused_at_once_while_health_checks_answer(serve, tmp_path, people):
    image = people[0][0]
    with serve(tmp_path, max_queue_size=1) as server, ExitStack() as stack:
        server.enroll_client("alice", [image])
        connections = []
        (database_path,) = (tmp_path / "data").glob("*.db")
        with closing(sqlite3.connect(database_path)) as database:
            # Each claim now waits for the write lock, and keeps its thread.
            database.execute("BEGIN IMMEDIATE")
            while not read_metric(server, "faceverify_queue_depth", pool="image"):
                connections.append(stack.enter_context(start_upload(server, len(image))))
                connections[-1].sendall(image)
                wait_until(
                    lambda: (
                        read_metric(server, "faceverify_buffered_upload_bytes")
                        == len(connections) * len(image)
                    )
                )
            with open_socket(server) as connection:
                send_headers(connection, server, {"Content-Length": len(image)})
                response = read_response(connection)
            assert_problem(response, 503, "server_overloaded")
            assert response.headers["retry-after"] == "1"
            assert server.client.get("/healthz").status_code == 200
        assert all(read_response(connection).json()["verified"] for connection in connections)
        assert read_metric(server, "faceverify_queue_depth") == 0


@pytest.mark.parametrize("is_json", [True, False])
def test_large_text_with_one_emoji_is_refused_before_it_expands(server, is_json):
    text = "A" * 30_000_000 + "😀"
    options = {"json": {"images": text}} if is_json else {"files": [("images", (None, text))]}
    response = server.client.post(ENROLL_PATH, **options)
    assert_problem(response, 422, "invalid_image", "characters that are not base64")


def test_compressed_body_is_limited_by_its_content(server):
    headers = {"Content-Encoding": "gzip", "Content-Type": "image/png"}
    content = gzip.compress(bytes(MAX_IMAGE_BYTES + 1), 1)
    response = server.client.post(VERIFY_PATH, content=content, headers=headers)
    assert_problem(response, 413, "payload_too_large")


def test_body_follows_an_http2_offer_whose_headers_are_split(server, people):
    image = people[0][0]
    with open_socket(server) as connection:
        head = f"POST {VERIFY_PATH} HTTP/1.1\r\nHost: test\r\nConnection: Upgrade\r\nUpgrade: h2c"
        connection.sendall(head.encode())
        server.client.get("/healthz")
        head = f"\r\nAuthorization: Bearer {server.admin_key}\r\nContent-Length: {len(image)}"
        connection.sendall(f"{head}\r\n\r\n".encode() + image)
        assert read_response(connection).json()["verified"]
