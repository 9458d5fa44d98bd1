"""Encoded HTTP requests, each with the test of its response."""

import base64
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from benchmarks.harness.frames import Frame
from benchmarks.harness.load import Request

type Encoding = Literal["multipart", "JSON", "raw body"]
type Body = tuple[str, bytes]  # The content type and the content.

BOUNDARY = "9f0c2b7e4d1a48c6b3e5f7a1d2c4e6b8"


def encode_multipart(files: Sequence[tuple[str, bytes]], fields: Mapping[str, str]) -> Body:
    parts = [(f'name="{name}"', value.encode()) for name, value in fields.items()]
    parts += [(f'name="{name}"; filename="frame.jpg"', data) for name, data in files]
    content = b"".join(
        f"--{BOUNDARY}\r\nContent-Disposition: form-data; {names}\r\n\r\n".encode() + data + b"\r\n"
        for names, data in parts
    )
    return f"multipart/form-data; boundary={BOUNDARY}", content + f"--{BOUNDARY}--\r\n".encode()


def encode_request(method: str, path: str, headers: Mapping[str, str], body: Body | None) -> bytes:
    content_type, content = body or ("", b"")
    headers = {"Host": "127.0.0.1", **headers}
    if body:
        headers |= {"Content-Type": content_type, "Content-Length": str(len(content))}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{method} {path} HTTP/1.1\r\n{lines}\r\n".encode() + content


def expect_response(
    expected_status: int, predicate: Callable[[Any], object] | None = None
) -> Callable[[int, bytes], bool]:
    """Return a test of a response's status and, with `predicate`, of its JSON."""
    return lambda status, body: (
        status == expected_status and (predicate is None or bool(predicate(json.loads(body))))
    )


@dataclass(frozen=True)
class RequestFactory:
    """Creates requests for faceverify's routes."""

    key: str
    encoding: Encoding = "multipart"

    def create_request(
        self,
        method: str,
        path: str,
        is_expected: Callable[[int, bytes], bool],
        files: Sequence[tuple[str, bytes]] = (),
    ) -> Request:
        headers = {"Authorization": f"Bearer {self.key}"}
        body = self._encode_files(files) if files else None
        return Request(encode_request(method, path, headers, body), is_expected)

    def create_claim(self, frame: Frame) -> Request:
        is_expected = expect_response(200, lambda result: result["verified"] is True)
        path = f"/v1/clients/{frame.client_id}/verify"
        return self.create_request("POST", path, is_expected, [("image", frame.data)])

    def create_faceless_claim(self, frame: Frame) -> Request:
        is_expected = expect_response(422, lambda problem: problem["code"] == "no_face")
        return replace(self.create_claim(frame), is_expected=is_expected)

    def create_identification(self, frame: Frame) -> Request:
        is_expected = expect_response(
            200, lambda result: result["candidates"][0]["client_id"] == frame.client_id
        )
        files = [("image", frame.data)]
        return self.create_request("POST", "/v1/identify?limit=5", is_expected, files)

    def create_comparison(self, source: Frame, target: Frame) -> Request:
        verified = source.client_id == target.client_id
        is_expected = expect_response(200, lambda result: result["verified"] is verified)
        files = [("source_image", source.data), ("target_image", target.data)]
        return self.create_request("POST", "/v1/compare", is_expected, files)

    def create_detection(self, frame: Frame) -> Request:
        is_expected = expect_response(200, lambda result: result["faces"])
        return self.create_request("POST", "/v1/detect", is_expected, [("image", frame.data)])

    def create_enrollment(
        self, client_id: str, images: Sequence[bytes], *, force: bool = False
    ) -> Request:
        is_expected = expect_response(201, lambda result: len(result["images"]) == len(images))
        path = f"/v1/clients/{client_id}/enroll?force={str(force).lower()}"
        files = [("images", image) for image in images]
        return self.create_request("POST", path, is_expected, files)

    def create_temporary_enrollment(
        self, client_id: str, images: Sequence[bytes], *, force: bool = False
    ) -> list[Request]:
        """Return an enrollment, and the untimed deletion that lets it be repeated."""
        deletion = self.create_request("DELETE", f"/v1/clients/{client_id}", expect_response(204))
        enrollment = self.create_enrollment(client_id, images, force=force)
        return [enrollment, replace(deletion, is_timed=False)]

    def create_listing(self, resource: str, query: str, row_count: int) -> Request:
        is_expected = expect_response(200, lambda result: len(result[resource]) == row_count)
        return self.create_request("GET", f"/v1/{resource}?{query}", is_expected)

    def _encode_files(self, files: Sequence[tuple[str, bytes]]) -> Body:
        match self.encoding:
            case "multipart":
                return encode_multipart(files, {})
            case "raw body":
                [(_, data)] = files
                return "image/jpeg", data
            case "JSON":
                texts = [(name, base64.b64encode(data).decode()) for name, data in files]
                is_list = files[0][0] == "images"
                document = {"images": [text for _, text in texts]} if is_list else dict(texts)
                return "application/json", json.dumps(document).encode()
