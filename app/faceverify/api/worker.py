"""One worker: uvicorn on an event loop, serving the application."""

import asyncio
import signal
import socket
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import cv2
import numpy as np
import uvicorn
from uvicorn.protocols.http.zttp_impl import ZttpProtocol

from faceverify.administration.maintenance import run_maintenance
from faceverify.api.application import create_application
from faceverify.api.heap import freeze_heap
from faceverify.api.problems import ProblemResponse
from faceverify.api.webhooks import run_webhook_delivery
from faceverify.model.model import Model
from faceverify.model.probe import create_probe
from faceverify.service.state import Service

# Shorter than the 30 s after which Kubernetes and our compose file send SIGKILL.
DRAIN_TIMEOUT_SECONDS = 25
# Longer than the 60 s of common proxies, so that they never reuse a connection as it closes.
KEEP_ALIVE_SECONDS = 75
MAX_HEADER_BYTES = 65_536
TLS_HANDSHAKE_START = b"\x16\x03"


class HeaderLimitProtocol(ZttpProtocol):
    """Adds what uvicorn has no option for: limits on headers, and our format for a 400."""

    def __init__(self, timeout_seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._timeout_seconds = timeout_seconds
        self._timer: asyncio.TimerHandle | None = None
        self._header_byte_count = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._update_timer()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._update_timer()
        if self._timer and not self.transport.is_closing():
            is_tls = not self._header_byte_count and data.startswith(TLS_HANDSHAKE_START)
            self._header_byte_count += len(data)
            if is_tls or self._header_byte_count > MAX_HEADER_BYTES:
                self.send_400_response("Invalid HTTP request received.")

    def send_400_response(self, msg: str) -> None:
        problem = ProblemResponse(
            "bad_request",
            f"{msg} Send HTTP/1.1 without TLS, with a percent-encoded URL and headers of at most "
            f"{MAX_HEADER_BYTES:,} bytes.",
            {"Connection": "close"},
        )
        headers = b"".join(b"%s: %s\r\n" % header for header in problem.raw_headers)
        self.transport.write(b"HTTP/1.1 400 Bad Request\r\n%s\r\n%s" % (headers, problem.body))
        self.transport.close()

    def _update_timer(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            close = self.transport.close
            self._timer = self._timer or self.loop.call_later(self._timeout_seconds, close)
        elif self._timer:
            self._timer.cancel()
            self._timer, self._header_byte_count = None, 0


def preload_model(model: Model, max_copy_count: int) -> None:
    """Load before the fork what each worker would load on its first request."""
    # A pool of threads does not survive a fork.
    cv2.setNumThreads(1)
    model.extractor.preload_network(max_copy_count)
    create_probe(model.calibration.pair_margins, np.zeros(model.projection.template_size, "f4"))


def run_worker(
    service: Service,
    cpu_count: int,
    thread_count: int,
    root_path: str,
    listener: socket.socket,
    on_ready: Callable[[], None] = lambda: None,
) -> None:
    """Serve until SIGTERM or SIGINT, finish the requests in flight, and close the database."""
    # OpenCV ignores OMP_NUM_THREADS.
    cv2.setNumThreads(min(cpu_count, service.model.extractor.max_thread_count))
    protocol = partial(HeaderLimitProtocol, service.settings.upload_timeout_seconds)
    application = create_application(service, thread_count)
    config = uvicorn.Config(
        application,
        # httptools drops the body of a request that offers HTTP/2, as Java's HttpClient does.
        http=cast("type[asyncio.Protocol]", protocol),
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        root_path=root_path,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_TIMEOUT_SECONDS,
    )
    server = uvicorn.Server(config)
    # After draining, uvicorn raises the signal again for these handlers, so the exit status is 0.
    for exit_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(exit_signal, lambda *_: setattr(server, "should_exit", True))
    freeze_heap()
    with (
        service.store,
        run_maintenance(service),
        run_webhook_delivery(service, application.state.metrics),
    ):
        on_ready()
        server.run([listener])
