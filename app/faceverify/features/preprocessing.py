"""The crop that features are computed from, as a model file describes it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, cast

import cv2
import numpy as np

from faceverify.arrays import FloatArray, Pixels
from faceverify.imaging.alignment import STANDARD_LANDMARKS, align_face
from faceverify.imaging.reader import LocatedFace


@dataclass(frozen=True)
class Preprocessing:
    crop_size: int
    channel_count: int
    target_landmarks: tuple[tuple[float, float], ...]
    """In pixels of the crop."""
    has_quality_output: bool = False
    """Whether the network's last output is a quality and not a feature."""

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        landmarks = tuple((x, y) for x, y in values["target_landmarks"])
        return cls(**{**values, "target_landmarks": landmarks})

    def crop_face(self, face: LocatedFace) -> Pixels:
        """Return `face` aligned on its landmarks, or resized if it has none."""
        size = self.crop_size
        if face.landmarks is not None:
            return align_face(face.pixels, face.landmarks, np.array(self.target_landmarks), size)
        return cast("Pixels", cv2.resize(face.pixels, (size, size), interpolation=cv2.INTER_AREA))

    def create_blob(self, face: LocatedFace) -> FloatArray:
        """Return the crop as a (1, channel_count, crop_size, crop_size) network input."""
        crop = np.atleast_3d(self.crop_face(face))
        return np.ascontiguousarray(crop.transpose(2, 0, 1)[None], np.float32)


def _create_standard_preprocessing(size: int, channel_count: int) -> Preprocessing:
    landmarks = tuple((x * size, y * size) for x, y in STANDARD_LANDMARKS)
    return Preprocessing(size, channel_count, landmarks)


# By feature name. A file of format 1 stores none. `pixels` and `sface` still use these.
FORMAT_1_PREPROCESSING = {
    "pixels": _create_standard_preprocessing(64, 1),
    "sface": _create_standard_preprocessing(112, 3),
    "compact": Preprocessing(
        64, 1, ((19.25, 20.6), (43.75, 20.6), (31.5, 34.6), (21.35, 48.9), (41.65, 48.9))
    ),
}
