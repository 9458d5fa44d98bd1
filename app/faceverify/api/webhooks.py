"""A worker's delivery of webhook events, signed as the Standard Webhooks specification says."""

import hmac
import logging
import random
import threading
import time
import uuid
from base64 import b64encode
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

lazy import httpx2

from faceverify.api.metrics import Metrics
from faceverify.errors import ServiceUnavailableError
from faceverify.service.state import Service
from faceverify.service.webhooks import trim_outbox
from faceverify.settings import decode_webhook_secret
from faceverify.storage.database import WriteMode
from faceverify.storage.webhook_events import EventRow, has_due_events, lease_events, settle_events

logger = logging.getLogger(__name__)

CONNECTION_COUNT = 32
TIMEOUT_SECONDS = 5
# After it, another process delivers the events of one that was killed.
LEASE_SECONDS = 2 * TIMEOUT_SECONDS
POLL_SECONDS = 0.25
# The events within this time after a cycle share the next one, and so its transaction.
BATCH_SECONDS = 0.05
TRIM_INTERVAL_SECONDS = 1
MAX_BACKOFF_SECONDS = 300
MAX_RESPONSE_CHUNK_COUNT = 4


def sign_payload(key: bytes, message_id: str, timestamp: int, payload: bytes) -> dict[str, str]:
    """Return the headers of one delivery."""
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + payload, "sha256")
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }


def compute_backoff_seconds(delivery_count: int) -> float:
    seconds = min(1 << min(delivery_count - 1, MAX_BACKOFF_SECONDS), MAX_BACKOFF_SECONDS)
    return seconds * random.uniform(0.8, 1)


@contextmanager
def run_webhook_delivery(service: Service, metrics: Metrics) -> Iterator[None]:
    """Deliver events on background threads until the block ends, if webhooks are configured."""
    url, secret = service.settings.webhook_url, service.settings.webhook_secret
    if url is None or secret is None:
        yield
        return
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=CONNECTION_COUNT)
    with httpx2.Client(timeout=TIMEOUT_SECONDS, limits=limits) as client:
        dispatcher = Dispatcher(service, metrics, client, str(url), decode_webhook_secret(secret))
        thread = threading.Thread(target=dispatcher.run_loop, name="webhooks")
        thread.start()
        try:
            yield
        finally:
            dispatcher.is_stopping = True
            service.outbox_signal.set()
            thread.join()


class Dispatcher:
    def __init__(
        self, service: Service, metrics: Metrics, client: httpx2.Client, url: str, key: bytes
    ) -> None:
        self.is_stopping = False
        self._service = service
        self._metrics = metrics
        self._client = client
        self._url = url
        self._key = key
        self._executor = ThreadPoolExecutor(CONNECTION_COUNT, "webhook")
        self._deliveries: dict[Future[str | None], EventRow] = {}
        self._is_failing = False
        self._retry_time = self._trim_time = 0.0

    def run_loop(self) -> None:
        signal = self._service.outbox_signal
        while not self.is_stopping:
            signal.clear()
            self._run_cycle()
            if len(self._deliveries) < CONNECTION_COUNT // 2:
                time.sleep(BATCH_SECONDS)
            # The timeout finds retries, and the events of commands and of other processes.
            signal.wait(POLL_SECONDS)
        self._executor.shutdown()
        self._run_cycle()

    def _run_cycle(self) -> None:
        try:
            self._exchange_events()
            if time.monotonic() >= self._trim_time:
                self._trim_time = time.monotonic() + TRIM_INTERVAL_SECONDS
                self._update_backlog()
        except ServiceUnavailableError as error:
            logger.warning("Webhook delivery was postponed: %s", error)
            time.sleep(1)
        except Exception:
            logger.exception("Webhook delivery failed")
            time.sleep(1)

    def _exchange_events(self) -> None:
        """Record the finished deliveries and start new ones, in one transaction."""
        store = self._service.store
        delivered_ids, due_times = self._collect_results()
        limit = 0 if self.is_stopping else CONNECTION_COUNT - len(self._deliveries)
        is_due = limit > 0 and has_due_events(store, time.time())
        if not (delivered_ids or due_times or is_due):
            return
        with store.begin_write(mode=WriteMode.CLAIM) as transaction:
            settle_events(transaction, delivered_ids, due_times)
            now, events = time.time(), []
            if is_due:
                retry_limit = self._compute_retry_limit(limit)
                events = lease_events(transaction, now, now + LEASE_SECONDS, limit, retry_limit)
        for event in reversed(events):
            future = self._executor.submit(self._deliver_event, event)
            self._deliveries[future] = event
            future.add_done_callback(self._request_more_events)

    def _request_more_events(self, _: object) -> None:
        """Without a backlog, a result waits for the next cycle, which saves a transaction."""
        if len(self._deliveries) >= CONNECTION_COUNT // 2:
            self._service.outbox_signal.set()

    def _compute_retry_limit(self, free_count: int) -> int:
        """Leave half of the connections to new events, and only probe a failing receiver."""
        if self._is_failing and time.monotonic() < self._retry_time:
            return 0
        self._retry_time = time.monotonic() + POLL_SECONDS
        return 1 if self._is_failing else max(0, free_count - CONNECTION_COUNT // 2)

    def _collect_results(self) -> tuple[list[bytes], dict[bytes, float]]:
        delivered_ids, due_times = [], {}
        for future in [future for future in self._deliveries if future.done()]:
            event, cause = self._deliveries.pop(future), future.result()
            if cause is None:
                delivered_ids.append(event.event_id)
            else:
                backoff_seconds = compute_backoff_seconds(event.delivery_count)
                due_times[event.event_id] = time.time() + backoff_seconds
                if not self._is_failing:
                    logger.warning("A webhook delivery failed (%s), and will be retried.", cause)
            self._is_failing = cause is not None
            self._metrics.webhook_deliveries.labels("failed" if cause else "delivered").inc()
        return delivered_ids, due_times

    def _deliver_event(self, event: EventRow) -> str | None:
        """Return None on success, or else a cause without the URL, which may hold a token."""
        message_id = str(uuid.UUID(bytes=event.event_id))
        headers = sign_payload(self._key, message_id, int(time.time()), event.payload)
        try:
            with self._client.stream(
                "POST", self._url, content=event.payload, headers=headers
            ) as response:
                # Reading a short body to its end keeps the connection open.
                list(islice(response.iter_raw(), MAX_RESPONSE_CHUNK_COUNT))
        except httpx2.HTTPError as error:
            return type(error).__name__
        return None if response.is_success else f"status {response.status_code}"

    def _update_backlog(self) -> None:
        backlog, dropped_count = trim_outbox(self._service)
        now = time.time()
        self._metrics.webhook_pending_events.set(backlog.event_count)
        self._metrics.webhook_oldest_event_age.set(now - (backlog.oldest_time or now))
        self._metrics.webhook_dropped_events.inc(dropped_count)
