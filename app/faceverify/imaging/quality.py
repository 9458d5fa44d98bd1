"""Quality issues of a face. benchmarks/quality_limits.py measures the limits."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceverify.arrays import FloatArray, Pixels
from faceverify.imaging.alignment import STANDARD_LANDMARKS, align_face
from faceverify.imaging.detection import Detection

QUALITY_ISSUES = (
    "small_face",
    "low_sharpness",
    "low_brightness",
    "high_brightness",
    "extreme_pose",
    "cropped_face",
)

MIN_GOOD_WIDTH = 32
MIN_SHARPNESS = 0.23
MIN_BRIGHTNESS = 20
MAX_SATURATED_FRACTION = 0.3
MAX_YAW = 0.3
MAX_ROLL_DEGREES = 30
MIN_EDGE_DISTANCE = 0.1

PATCH_SIZE = 64
SATURATED_LEVEL = 250


@dataclass(frozen=True)
class QualityMeasures:
    """What the quality issues are decided from. An aligned crop has only the first four."""

    width: float
    """Of the face box, in pixels of the full-size image."""

    sharpness: float
    """The share of the face's contrast that is in fine detail."""

    brightness: float
    """The mean gray level of the face, 0 to 255."""

    saturated_fraction: float

    yaw: float = 0
    """The nose's sideways offset from the face's midline, in eye distances."""

    roll_degrees: float = 0

    edge_distance: float = 1
    """From the image's edge to the nearest landmark, in face widths. Negative outside."""

    def list_issues(self) -> tuple[str, ...]:
        """Return the names in `QUALITY_ISSUES` whose limit is exceeded."""
        exceeded = (
            self.width < MIN_GOOD_WIDTH,
            self.sharpness < MIN_SHARPNESS,
            self.brightness < MIN_BRIGHTNESS,
            self.saturated_fraction > MAX_SATURATED_FRACTION,
            self.yaw > MAX_YAW or self.roll_degrees > MAX_ROLL_DEGREES,
            self.edge_distance < MIN_EDGE_DISTANCE,
        )
        return tuple(issue for issue, found in zip(QUALITY_ISSUES, exceeded, strict=True) if found)


def measure_crop_quality(pixels: Pixels, width: float) -> QualityMeasures:
    """Measure an aligned crop that is `width` pixels wide at full size."""
    patch = cv2.resize(pixels, (PATCH_SIZE, PATCH_SIZE), interpolation=cv2.INTER_AREA)
    return QualityMeasures(width, *_measure_patch(patch))


def measure_face_quality(
    pixels: Pixels, landmarks: FloatArray, detection: Detection, image_size: FloatArray
) -> QualityMeasures:
    """Measure `detection`, which is upright in `pixels` with the (5, 2) `landmarks`."""
    patch = align_face(pixels, landmarks, np.array(STANDARD_LANDMARKS) * PATCH_SIZE, PATCH_SIZE)
    left_eye, right_eye, nose, left_mouth, right_mouth = landmarks @ (1, 1j)
    eye_axis = right_eye - left_eye
    midpoint = (left_eye + right_eye + left_mouth + right_mouth) / 4
    edge_distance = min(detection.landmarks.min(), (image_size - 1 - detection.landmarks).min())
    return QualityMeasures(
        detection.width,
        *_measure_patch(patch),
        yaw=float(
            abs(((nose - midpoint) * eye_axis.conjugate()).real) / max(abs(eye_axis), 1) ** 2
        ),
        roll_degrees=abs(detection.roll),
        edge_distance=float(edge_distance / detection.width),
    )


def _measure_patch(patch: np.ndarray) -> tuple[float, float, float]:
    """Return the sharpness, brightness and saturated fraction of the inner face."""
    gray = (cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY) if patch.ndim == 3 else patch).astype("f4")
    inner = np.s_[20:58, 15:49]
    # Both bands are above the scale of sensor noise, and their ratio ignores contrast.
    fine, medium, coarse = (cv2.GaussianBlur(gray, (0, 0), sigma) for sigma in (0.7, 1.4, 5))
    sharpness = (fine - medium)[inner].std() / max((medium - coarse)[inner].std(), 0.1)
    face = gray[inner]
    return float(sharpness), float(face.mean()), float((face >= SATURATED_LEVEL).mean())
