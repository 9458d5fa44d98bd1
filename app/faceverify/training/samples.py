"""The features of a directory's images, with their people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from faceverify.arrays import BoolArray, FloatArray, IndexArray
from faceverify.datasets.directory import DatasetImage, SkippedFile
from faceverify.errors import (
    DatasetError,
    ImageError,
    InvalidImageError,
    PayloadTooLargeError,
)
from faceverify.features.batch import map_in_threads
from faceverify.features.extractor import FeatureExtractor
from faceverify.imaging.files import read_image_file
from faceverify.model.probe import measure_face
from faceverify.training.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True, eq=False)
class Samples:
    """One row per image. An image without a usable face stays, so that it can be counted."""

    images: tuple[DatasetImage, ...]
    features: FloatArray
    """(image_count, feature_count); zero without a face."""
    has_face: BoolArray
    qualities: FloatArray
    """(image_count, 2), as `measure_face` returns them."""

    def get_client_ids(self) -> list[str]:
        """Return each person's id once, in order of appearance."""
        return list(dict.fromkeys(image.client_id for image in self.images))

    def get_labels(self) -> IndexArray:
        """Return each image's index in `get_client_ids()`."""
        labels = {client_id: label for label, client_id in enumerate(self.get_client_ids())}
        return np.array([labels[image.client_id] for image in self.images])

    def select_faces(self) -> Self:
        """Return the images that have a usable face."""
        return self.select_images(np.flatnonzero(self.has_face))

    def select_images(self, indices: IndexArray) -> Self:
        images = tuple(self.images[index] for index in indices)
        return type(self)(
            images, self.features[indices], self.has_face[indices], self.qualities[indices]
        )

    def append_samples(self, other: Self) -> Self:
        """Return these images followed by those of `other`."""
        return type(self)(
            self.images + other.images,
            np.concatenate([self.features, other.features]),
            np.concatenate([self.has_face, other.has_face]),
            np.concatenate([self.qualities, other.qualities]),
        )


def group_by_label(labels: IndexArray) -> list[IndexArray]:
    """Return the indices of each label from 0 to the highest."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def extract_samples(
    extractor: FeatureExtractor,
    images: Sequence[DatasetImage],
    on_skipped: Callable[[SkippedFile], object],
    on_progress: ProgressCallback = ignore_progress,
) -> Samples:
    """Extract the features of `images`. Files that are not readable images get no row."""

    def measure_image(image: DatasetImage) -> tuple[FloatArray, FloatArray] | ImageError:
        try:
            face = extractor.reader.read_face(read_image_file(image.path), central=True)
        except ImageError as error:
            return error.copy_without_traceback()
        return measure_face(extractor, face)[:2]

    rows = []
    results = zip(map_in_threads(measure_image, images), images, strict=True)
    for completed_count, (result, image) in enumerate(results, 1):
        on_progress("Reading images", completed_count, len(images))
        if isinstance(result, ImageError):
            on_skipped(SkippedFile(image.path, str(result)))
        if not isinstance(result, InvalidImageError | PayloadTooLargeError):
            rows.append((image, None if isinstance(result, ImageError) else result))
    example = next((result for _, result in rows if result), None)
    if example is None:
        raise DatasetError(
            f"none of the directory's {len(images)} files is an image with a usable face. It needs "
            "a subdirectory of images for each person, and --aligned if they are tight face crops."
        )
    blank = np.zeros_like(example[0]), np.zeros_like(example[1])
    features, qualities = zip(*(result or blank for _, result in rows), strict=True)
    return Samples(
        tuple(image for image, _ in rows),
        np.array(features),
        np.array([result is not None for _, result in rows]),
        np.array(qualities),
    )
