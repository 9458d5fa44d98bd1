"""A face in image coordinates, and the settings that suit a detector."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.imaging.face import Box, Face, FaceAttributes
from faceverify.imaging.source import View


@dataclass(frozen=True)
class DetectorProfile:
    """How to drive a detector. The defaults suit `CompactDetector`; widths are of the face box."""

    first_view_pixels: int = 320 * 240
    """The area of the first reduced copy. Each later one is four times larger."""

    max_view_pixels: int = 2560 * 1920

    max_rotated_view_pixels: float = math.inf
    """A larger view is searched in one orientation only."""

    min_detected_width: float = 30
    """The narrowest face that the detector finds reliably."""

    min_landmark_width: float = 44
    """A face narrower than this in its view is detected again in a local, larger view."""

    local_width: float = 72
    """The width of the face in a local view."""

    min_crop_width: float = 64
    """The width from which more resolution no longer improves the features."""

    high_confidence: float = 0.97
    """The confidence that a sideways face or a background hardly ever reaches."""

    max_inverted_confidence: float = 0.996
    """Up to this confidence, a face may be upside down: half a turn is tried too."""


@dataclass(frozen=True, eq=False)
class Detection:
    """A face in the full-size, EXIF-upright image.

    `width` and `height` are along the face's own axes. The face is upright after `quarter_turns`
    anticlockwise turns of the image, and was found in a view of `scale`.
    """

    center: FloatArray
    width: float
    height: float
    landmarks: FloatArray
    confidence: float
    quarter_turns: int
    scale: float
    attributes: FaceAttributes | None = None

    @classmethod
    def from_face(cls, face: Face, view: View) -> Detection:
        """Return `face`, which is in the coordinates of `view`, in those of the image."""
        box, scale = face.box, view.scale
        return cls(
            view.map_to_image(np.array((box.x + box.width / 2, box.y + box.height / 2))),
            box.width / scale,
            box.height / scale,
            view.map_to_image(face.landmarks),
            face.confidence,
            view.quarter_turns,
            scale,
            face.attributes,
        )

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def side(self) -> float:
        return max(self.width, self.height)

    @property
    def box(self) -> Box:
        """The box along the image's axes."""
        width, height = self.width, self.height
        if self.quarter_turns % 2:
            width, height = height, width
        x, y = self.center.tolist()
        return Box(x - width / 2, y - height / 2, width, height)

    @property
    def roll(self) -> float:
        """The clockwise tilt that remains after `quarter_turns`, in degrees."""
        left_eye, right_eye, _, left_mouth, right_mouth = (self.landmarks @ (1, 1j)).tolist()
        across = right_eye + right_mouth - left_eye - left_mouth
        down = left_mouth + right_mouth - left_eye - right_eye
        return math.degrees(cmath.phase((across - 1j * down) * (-1j) ** self.quarter_turns))

    def measure_distance(self, point: FloatArray) -> float:
        """Return the distance from the face's center to the (2,) `point`."""
        return float(np.hypot(*(self.center - point)))

    def overlaps(self, other: Detection) -> bool:
        """Return whether the two detections are of one face."""
        smaller, larger = sorted((self.width, other.width))
        # A face seen in the wrong orientation is also misplaced, often onto its forehead.
        radius = (0.45 if self.quarter_turns == other.quarter_turns else 0.9) * larger
        return larger < 2 * smaller and self.measure_distance(other.center) < radius
