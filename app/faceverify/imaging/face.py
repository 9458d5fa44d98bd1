"""A detected face, and the interface of a face detector."""

from dataclasses import dataclass
from typing import Protocol

from faceverify.arrays import FloatArray, Pixels

# Left and right are the image's, not the person's.
LANDMARK_NAMES = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")


@dataclass(frozen=True)
class Box:
    """An axis-aligned rectangle, in pixels. It may extend past the image."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class FaceAttributes:
    landmark_error: float
    """The expected distance of a landmark from its true position, in face widths."""

    eye_occlusion: float
    """The probability that the eyes are hidden."""

    mouth_occlusion: float


@dataclass(frozen=True, eq=False)
class Face:
    """A face box, with (5, 2) `landmarks` as x, y in the order of `LANDMARK_NAMES`."""

    box: Box
    landmarks: FloatArray
    confidence: float
    attributes: FaceAttributes | None = None
    """None from YuNet, and from the landmark network in a model file of format 1."""


class FaceDetector(Protocol):
    """Finds upright faces. Safe to call from several threads."""

    def detect_faces(self, pixels: Pixels) -> list[Face]:
        """Return the faces in `pixels`, in its coordinates."""
        ...
