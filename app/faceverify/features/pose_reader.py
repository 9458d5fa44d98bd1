"""The head pose of a located face."""

from typing import cast

import cv2

from faceverify.arrays import Pixels
from faceverify.features.networks import read_shipped_assets
from faceverify.imaging.head_pose import HeadPose, measure_head_pose
from faceverify.imaging.located_face import LocatedFace
lazy from faceverify.imaging.compact_detector import CompactDetector

# In a narrower face, the error of the parallax approaches a real turn's parallax.
MIN_FACE_WIDTH = 56
# In face widths, and about twice that of a clear face. A guessed nose would fake a turn.
MAX_LANDMARK_ERROR = 0.04


class PoseReader:
    """Uses the shipped landmark network with every model, so one set of limits holds for all."""

    def __init__(self) -> None:
        networks = read_shipped_assets("pixels", aligned=False).networks
        self._detector = CompactDetector(networks["detector"], networks["landmarks"])

    def read_pose(self, face: LocatedFace) -> tuple[HeadPose | None, tuple[str, ...]]:
        """Return the pose, or None if it cannot be trusted, and the face's quality issues."""
        issues = face.assess_quality()
        if face.detection is None or face.landmarks is None or "cropped_face" in issues:
            return None, issues
        if face.detection.width < MIN_FACE_WIDTH:
            return None, tuple(dict.fromkeys(("small_face", *issues)))
        pixels = face.pixels
        if pixels.ndim == 3:
            pixels = cast("Pixels", cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
        landmarks, attributes = self._detector.refine_landmarks(pixels, face.landmarks)
        if attributes and attributes.landmark_error > MAX_LANDMARK_ERROR:
            return None, issues
        return measure_head_pose(pixels, landmarks), issues
