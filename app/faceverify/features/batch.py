"""Feature extraction from many files, on all cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from faceverify.arrays import FloatArray
from faceverify.cpus import count_cpus
from faceverify.errors import ImageError
from faceverify.features.extractor import FeatureExtractor
from faceverify.imaging.files import read_image_file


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


def extract_file_features(
    extractor: FeatureExtractor,
    paths: Iterable[Path],
    on_progress: Callable[[], object] = lambda: None,
) -> list[FloatArray | ImageError]:
    """Return, for each path, the features of its central face or the reason why it has none."""

    def extract_path(path: Path) -> FloatArray | ImageError:
        try:
            face = extractor.reader.read_face(read_image_file(path), central=True)
        except ImageError as error:
            return error.copy_without_traceback()
        return extractor.extract_features(face)

    results = []
    for result in map_in_threads(extract_path, paths):
        results.append(result)
        on_progress()
    return results
