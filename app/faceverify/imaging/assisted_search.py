"""A search in which YuNet assists the built-in detector, unless that finds one clear face.

YuNet finds more profiles and small faces. Its landmarks show only a quarter to a half of a face's
tilt, so the built-in detector corrects them.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import cast

import cv2

from faceverify.arrays import Pixels
from faceverify.imaging.detection import Detection, DetectorProfile
from faceverify.imaging.face import Face, FaceDetector
from faceverify.imaging.search import FaceSearch
from faceverify.imaging.source import ImageSource


@dataclass(frozen=True)
class _RgbAdapter:
    gray_detector: FaceDetector

    def detect_faces(self, pixels: Pixels) -> list[Face]:
        gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        return self.gray_detector.detect_faces(cast("Pixels", gray))


class AssistedSearch(FaceSearch):
    """Searches an RGB `source` with `detector`, and refines with the gray `landmark_detector`."""

    def __init__(
        self,
        source: ImageSource,
        detector: FaceDetector,
        profile: DetectorProfile,
        landmark_detector: FaceDetector,
    ) -> None:
        super().__init__(source, detector, profile)
        self._landmark_search = FaceSearch(
            source, _RgbAdapter(landmark_detector), DetectorProfile()
        )

    def find_faces(self, min_width: float = math.inf) -> list[Detection]:
        other_faces = self._landmark_search.find_faces(min_width)
        is_certain = bool(other_faces) and self._landmark_search.is_certain(other_faces[0])
        # A landmark network without attributes is that of format 1, and too imprecise alone.
        if is_certain and len(other_faces) == 1 and other_faces[0].attributes:
            return other_faces
        faces = super().find_faces(min_width)
        if not is_certain or (faces and self.is_certain(faces[0])):
            return faces
        # In one orientation the first detector's faces stand, since it finds more profiles.
        if faces and faces[0].quarter_turns == other_faces[0].quarter_turns:
            return faces
        return other_faces

    def refine_face(self, face: Detection) -> Detection:
        if face.attributes:
            return self._landmark_search.refine_face(face)
        refined = self._landmark_search.detect_locally(face)
        if refined is None:
            return self._detect_rotated(face) or super().refine_face(face)
        # The tilt is the built-in detector's. Averaging the rest halves either one's errors.
        center = face.landmarks.mean(axis=0)
        rotation = cv2.getRotationMatrix2D((0, 0), refined.roll - face.roll, 1)[:, :2]
        tilted_landmarks = (face.landmarks - center) @ rotation + center
        landmarks = (tilted_landmarks + refined.landmarks) / 2
        return dataclasses.replace(face, landmarks=landmarks, attributes=refined.attributes)

    def _detect_rotated(self, face: Detection) -> Detection | None:
        """Return `face` in another orientation: YuNet misjudges that of a face tilted by 45°."""
        for quarter_turns in {0, 1, 2, 3} - {face.quarter_turns}:
            rotated = dataclasses.replace(face, quarter_turns=quarter_turns)
            refined = self._landmark_search.detect_locally(rotated)
            if refined and self._landmark_search.is_certain(refined):
                return refined
        return None
