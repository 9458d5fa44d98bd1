"""A local webhook receiver, which checks signatures with the specification's own library."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_c2VjcmV0LW9mLXRoZS13ZWJob29rLXRlc3Rz"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        event, status = Webhook(SECRET).verify(body, dict(self.headers)), self.server.status
        self.server.deliveries.append(event | {"status": status, "received_at": time.time()})
        if status is None:
            self.rfile.read(1)
            self.close_connection = True
        else:
            self.send_response(status)
            self.send_header("content-length", "0")
            self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Answers with `status`, or never if that is None."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.status: int | None = 200
        self.deliveries = []
        url = f"http://127.0.0.1:{self.server_port}/events"
        self.settings = {"webhook_url": url, "webhook_secret": SECRET}

    def get_accepted(self):
        return [event for event in self.deliveries if event["status"] == 200]


@contextmanager
def start_receiver() -> Iterator[Receiver]:
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
