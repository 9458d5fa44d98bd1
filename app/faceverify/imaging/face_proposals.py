"""The first stage of the built-in detector: a network proposes faces in an image pyramid.

Points are complex numbers, x + iy, with integers at pixel centers. The constants that describe the
network must equal those in models/recipe/detector/.
"""

import cmath
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from faceverify.arrays import Pixels
from faceverify.imaging.network import Network

MAX_PROPOSAL_COUNT = 16
MAX_UNREDUCED_AREA = 160 * 160

_MIN_PROPOSAL_LOGIT = -0.5
_STRIDE = 16
_ANCHOR_WIDTH = 28
# The network finds faces of 13 to 54 pixels, so these levels overlap.
_PYRAMID_RATIO = 3
_MAX_TOP_LEVEL_SIDE = 44
_MIN_PADDED_SIDE = 64


@dataclass(frozen=True)
class FacePose:
    """The center of a face's box, and an `axis` with the face's width and roll."""

    center: complex
    axis: complex

    def overlaps(self, other: FacePose) -> bool:
        """Return whether the landmark network would reach the same result from both poses."""
        smaller, larger = sorted((abs(self.axis), abs(other.axis)))
        return abs(self.center - other.center) < 0.25 * smaller and larger < 1.4 * smaller


class FaceProposer:
    """Safe to call from several threads."""

    def __init__(self, detector_onnx: bytes) -> None:
        self._network = Network(detector_onnx)
        # A logarithm turns a change of exposure into an offset, which convolutions cancel.
        self._log_intensities = np.log(np.arange(256, dtype=np.float32) + 8) - 4.5

    def select_proposals(self, pixels: Pixels) -> list[tuple[float, FacePose]]:
        """Return the best proposal of each overlapping group: the largest ones, best first."""
        selected: list[tuple[float, FacePose]] = []
        for logit, pose in sorted(self._propose_faces(pixels), key=lambda item: -item[0]):
            if not any(pose.overlaps(other) for _, other in selected):
                selected.append((logit, pose))
        largest = sorted(selected, key=lambda item: -abs(item[1].axis))[:MAX_PROPOSAL_COUNT]
        return sorted(largest, key=lambda item: -item[0])

    def _propose_faces(self, pixels: Pixels) -> Iterator[tuple[float, FacePose]]:
        """Yield the logit and pose of each cell that may hold a face, at every pyramid level."""
        for level, scale in _build_pyramid(pixels):
            (top, bottom), (left, right) = (_compute_padding(side) for side in level.shape)
            padded = cv2.copyMakeBorder(level, top, bottom, left, right, cv2.BORDER_REPLICATE)
            blob = np.asarray(cv2.LUT(padded, self._log_intensities), np.float32)[None, None]
            cells = self._network.run_inference(blob)[0]
            rows, columns = np.nonzero(cells[0] > _MIN_PROPOSAL_LOGIT)
            # Bounds the quadratic cost of comparing proposals, in an image of a crowd.
            strongest = np.argsort(-cells[0, rows, columns])[: 16 * MAX_PROPOSAL_COUNT]
            for row, column in zip(rows[strongest], columns[strongest], strict=True):
                logit, x, y, log_width, roll = cells[:, row, column].tolist()
                center = complex(column + x + 0.5, row + y + 0.5) * _STRIDE - complex(left, top)
                axis = _ANCHOR_WIDTH * cmath.exp(complex(log_width, roll))
                yield logit, FacePose(center * scale - (0.5 + 0.5j), axis * scale)


def _build_pyramid(pixels: Pixels) -> Iterator[tuple[Pixels, int]]:
    """Yield ever smaller copies of `pixels`, each with its integer reduction factor."""
    scale = 2 if pixels.size > MAX_UNREDUCED_AREA and min(pixels.shape) > 1 else 1
    level = _reduce_image(pixels, scale)
    yield level, scale
    while min(level.shape) > _MAX_TOP_LEVEL_SIDE:
        level, scale = _reduce_image(level, _PYRAMID_RATIO), scale * _PYRAMID_RATIO
        yield level, scale


def _reduce_image(pixels: Pixels, factor: int) -> Pixels:
    height, width = (side // factor for side in pixels.shape)
    # An exact integer ratio keeps coordinates exact, and takes OpenCV's fast path.
    cropped = pixels[: height * factor, : width * factor]
    return np.asarray(cv2.resize(cropped, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _compute_padding(side: int) -> tuple[int, int]:
    padding = max(_MIN_PADDED_SIDE - side, -side % _STRIDE)
    return padding // 2, padding - padding // 2
