"""Alignment of a face on its landmarks, by a similarity transform."""

import math
from typing import cast

import cv2
import numpy as np

from faceverify.arrays import FloatArray, Pixels

# The five-point layout that face recognition networks share, as fractions of the crop's side.
STANDARD_LANDMARKS = (
    (38.2946 / 112, 51.6963 / 112),
    (73.5318 / 112, 51.5014 / 112),
    (56.0252 / 112, 71.7366 / 112),
    (41.5493 / 112, 92.3655 / 112),
    (70.7299 / 112, 92.2041 / 112),
)
# Keeps the transform finite if all landmarks coincide.
MIN_VARIANCE = 1e-12


def fit_similarity_transform(source: FloatArray, target: FloatArray) -> FloatArray:
    """Return the (2, 3) least-squares similarity from `source` to `target` points, both (n, 2)."""
    # On five points, Python's complex numbers are faster than arrays.
    source_points, target_points = (
        [complex(x, y) for x, y in points.tolist()] for points in (source, target)
    )
    source_mean, target_mean = sum(source_points) / len(source), sum(target_points) / len(target)
    centered = [point - source_mean for point in source_points]
    covariance = sum(a.conjugate() * b for a, b in zip(centered, target_points, strict=True))
    factor = covariance / max(sum(abs(point) ** 2 for point in centered), MIN_VARIANCE)
    offset = target_mean - factor * source_mean
    return np.array(
        [[factor.real, -factor.imag, offset.real], [factor.imag, factor.real, offset.imag]]
    )


def warp_image(pixels: Pixels, transform: FloatArray, size: int) -> Pixels:
    """Return the (size, size) image that the (2, 3) similarity `transform` maps `pixels` to."""
    # warpAffine does not low-pass filter, so sample a multiple of `size` and average it down.
    factor = math.ceil(0.8 / max(math.hypot(transform[0, 0], transform[1, 0]), 0.1))
    enlarged = transform * factor
    enlarged[:, 2] += (factor - 1) / 2
    side = size * factor
    warped = cv2.warpAffine(pixels, enlarged, (side, side), borderMode=cv2.BORDER_REPLICATE)
    if factor > 1:
        warped = cv2.resize(warped, (size, size), interpolation=cv2.INTER_AREA)
    return cast("Pixels", warped)


def align_face(pixels: Pixels, landmarks: FloatArray, target: FloatArray, size: int) -> Pixels:
    """Return the (size, size) crop in which the (5, 2) `landmarks` best match `target`."""
    return warp_image(pixels, fit_similarity_transform(landmarks, target), size)
