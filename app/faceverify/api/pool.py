"""A thread pool with a bounded queue, which keeps blocking work off the event loop."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from time import perf_counter

from faceverify.api.metrics import Metrics
from faceverify.errors import ServerOverloadedError

QUERY_THREAD_COUNT = 2
QUERY_QUEUE_SIZE = 256


class BoundedPool:
    """Runs `thread_count` calls at once and queues `queue_size` more. Use it from one loop."""

    def __init__(self, name: str, thread_count: int, queue_size: int, metrics: Metrics) -> None:
        self._name = name
        self._thread_count = thread_count
        self._queue_size = queue_size
        self._executor = ThreadPoolExecutor(thread_count, name)
        self._pending_count = 0
        self._queue_depth = metrics.queue_depth.labels(name)
        self._queue_duration = metrics.stage_duration.labels(f"{name}_queue")

    def check_capacity(self) -> None:
        """Raise `ServerOverloadedError` if the queue is full."""
        if self._pending_count >= self._thread_count + self._queue_size:
            raise ServerOverloadedError(
                f"The {self._name} queue is full, at {self._queue_size} requests. "
                "Retry after the time in Retry-After."
            )

    async def run_call[**P, T](
        self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        self.check_capacity()
        queued_time = perf_counter()

        def call_function() -> T:
            self._queue_duration.observe(perf_counter() - queued_time)
            return function(*args, **kwargs)

        self._add_pending(1)
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._executor, contextvars.copy_context().run, call_function
            )
        finally:
            self._add_pending(-1)

    def _add_pending(self, count: int) -> None:
        self._pending_count += count
        if self._pending_count >= self._thread_count:
            self._queue_depth.set(self._pending_count - self._thread_count)


@dataclass(frozen=True)
class Pools:
    """Separate pools keep key checks and management responsive while images queue."""

    image: BoundedPool
    key: BoundedPool
    query: BoundedPool


def create_pools(thread_count: int, queue_size: int, metrics: Metrics) -> Pools:
    return Pools(
        BoundedPool("image", thread_count, queue_size, metrics),
        BoundedPool("key", QUERY_THREAD_COUNT, QUERY_QUEUE_SIZE, metrics),
        BoundedPool("query", QUERY_THREAD_COUNT, QUERY_QUEUE_SIZE, metrics),
    )
