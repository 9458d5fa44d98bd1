"""Work on many images, on all cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import cv2
from threadpoolctl import threadpool_limits

from faceverify.cpus import count_cpus


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `function(item)` in order, computed on one thread per core with bounded read-ahead."""
    thread_count = count_cpus()
    # One image per core is faster than all cores on one image.
    opencv_thread_count = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1), ThreadPoolExecutor(thread_count) as executor:
            yield from executor.map(function, items, buffersize=8 * thread_count)
    finally:
        cv2.setNumThreads(opencv_thread_count)
