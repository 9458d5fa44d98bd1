"""A request's body, within limits on its size, its time and the memory of all bodies together."""

import asyncio
import zlib
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from faceverify.api.metrics import Metrics
from faceverify.api.problems import RequestTimeoutError, quote_input
from faceverify.errors import InvalidRequestError, PayloadTooLargeError, ServerOverloadedError

DEFAULT_MAX_BODY_BYTES = 2**20
MAX_REQUEST_BYTES = 100 * 2**20
MAX_BUFFERED_BYTES = 2 * MAX_REQUEST_BYTES
MIN_UPLOAD_BYTES_PER_SECOND = 4000
_DECOMPRESSED_CHUNK_BYTES = 2**18


def check_size(subject: str, byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        raise PayloadTooLargeError(
            f"{subject} exceeds the limit of {max_bytes:,} bytes. Send smaller or fewer images."
        )


class UploadBuffer:
    """Counts the bytes of the bodies that one worker holds."""

    def __init__(self, metrics: Metrics) -> None:
        self._gauge = metrics.upload_bytes
        self._byte_count = 0

    def check_capacity(self, byte_count: int) -> None:
        if self._byte_count + byte_count > MAX_BUFFERED_BYTES:
            raise ServerOverloadedError(
                f"Uploads in progress fill the buffer of {MAX_BUFFERED_BYTES:,} bytes. "
                "Retry after the time in Retry-After."
            )

    def add_bytes(self, byte_count: int) -> None:
        self.check_capacity(byte_count)
        self._byte_count += byte_count
        self._gauge.set(self._byte_count)


class RequestBody:
    """Wraps ASGI's `receive`. It runs on the event loop, so a slow upload occupies no thread."""

    def __init__(
        self, headers: Headers, receive: Receive, buffer: UploadBuffer, timeout_seconds: float
    ) -> None:
        self._declared_bytes = int(headers.get("content-length", 0))
        self.is_unread = self._declared_bytes > 0 or "transfer-encoding" in headers
        self._encoding = headers.get("content-encoding", "").strip().lower()
        self._receive = receive
        self._buffer = buffer
        self._timeout_seconds = timeout_seconds
        self._max_bytes = DEFAULT_MAX_BODY_BYTES
        self._received_bytes = self._reserved_bytes = 0
        self._start_time: float | None = None

    def raise_limit(self, max_bytes: int) -> None:
        """Allow a body of `max_bytes`. Refuse one now if its declared length does not fit."""
        self._max_bytes = max_bytes
        check_size(f"Content-Length {self._declared_bytes:,}", self._declared_bytes, max_bytes)
        self._buffer.check_capacity(self._declared_bytes)

    async def receive_message(self) -> Message:
        if not self.is_unread:
            return await self._receive()
        now = asyncio.get_running_loop().time()
        self._start_time = self._start_time or now
        # It ends an upload that sends a byte just before each timeout.
        due_time = self._start_time + self._received_bytes / MIN_UPLOAD_BYTES_PER_SECOND
        try:
            async with asyncio.timeout_at(min(now, due_time) + self._timeout_seconds):
                message = await self._receive()
        except TimeoutError:
            timeout_seconds, self._timeout_seconds = self._timeout_seconds, 0
            raise RequestTimeoutError(
                f"The upload timed out after {self._received_bytes:,} bytes. Send at least "
                f"{MIN_UPLOAD_BYTES_PER_SECOND:,} bytes a second, with no pause of "
                f"{timeout_seconds:g} seconds."
            ) from None
        self.is_unread = message.get("more_body", False)
        self._received_bytes += len(message.get("body", b""))
        self._reserve_bytes(self._received_bytes)
        return message

    async def stream_content(self) -> AsyncIterator[bytes]:
        """Yield the body, decompressed if its Content-Encoding is gzip or deflate."""
        if self._encoding not in {"", "identity", "gzip", "x-gzip", "deflate"}:
            raise InvalidRequestError(
                f"Content-Encoding {quote_input(self._encoding)} is unsupported. Use gzip or none."
            )
        if self._encoding in {"", "identity"}:
            while self.is_unread:
                yield await self._receive_chunk()
            return
        # 32 detects the header of either format.
        decompressor, content_bytes = zlib.decompressobj(zlib.MAX_WBITS + 32), 0
        with suppress(zlib.error):
            while self.is_unread:
                data = await self._receive_chunk()
                while chunk := decompressor.decompress(data, _DECOMPRESSED_CHUNK_BYTES):
                    data, content_bytes = decompressor.unconsumed_tail, content_bytes + len(chunk)
                    self._reserve_bytes(content_bytes)
                    yield chunk
                    await asyncio.sleep(0)
        if not decompressor.eof or decompressor.unused_data:
            raise InvalidRequestError(f"The body is not valid {self._encoding} data.")

    async def discard_rest(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._timeout_seconds):
                while (await self._receive()).get("more_body"):
                    pass

    def release_memory(self) -> None:
        if self._reserved_bytes:
            self._buffer.add_bytes(-self._reserved_bytes)

    async def _receive_chunk(self) -> bytes:
        message = await self.receive_message()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        return bytes(message["body"])

    def _reserve_bytes(self, byte_count: int) -> None:
        """Raise this body's share of the buffer to `byte_count`."""
        check_size("The body", byte_count, self._max_bytes)
        if byte_count > self._reserved_bytes:
            self._buffer.add_bytes(byte_count - self._reserved_bytes)
            self._reserved_bytes = byte_count
