"""Quality issues of a face. benchmarks/quality_limits.py measures the limits."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceverify.arrays import FloatArray, Pixels
from faceverify.imaging.alignment import STANDARD_LANDMARKS, align_face
from faceverify.imaging.detection import Detection

QUALITY_REMEDIES = {
    "small_face": "Move closer to the camera.",
    "low_sharpness": "Hold still, in good light, before a clean and focused camera.",
    "low_brightness": "Add light from the front.",
    "high_brightness": "Move out of direct light.",
    "extreme_pose": "Face the camera with the head upright.",
    "cropped_face": "Show the whole head, with a margin around it.",
    "occluded_face": "Remove any mask, sunglasses or hand from the face.",
}
QUALITY_ISSUES = tuple(QUALITY_REMEDIES)

MIN_GOOD_WIDTH = 32
MIN_SHARPNESS = 1.9
MIN_BRIGHTNESS = 20
MAX_SATURATED_FRACTION = 0.3
MAX_YAW = 0.3
MAX_ROLL_DEGREES = 30
MIN_EDGE_DISTANCE = 0.1
MAX_OCCLUSION = 0.7
# Between these sharpness values, the deficit falls from 1 to 0.
SHARPNESS_DEFICIT_RANGE = (1.3, 2.4)
# The same for the occlusion, by the texture of the eyes or the mouth relative to the face's.
OCCLUSION_TEXTURE_RANGE = (0.15, 0.4)
# Only blur passes this. The sharpness then hardly falls further, so no margin could follow it.
MAX_USABLE_DEFICIT = 0.96
# From the eyes to the point that must be inside the image, in distances from the mouth to the eyes.
FOREHEAD_HEIGHT = 0.4

PATCH_SIZE = 64
SATURATED_LEVEL = 250


@dataclass(frozen=True)
class QualityMeasures:
    """What the quality issues are decided from. An aligned crop has only the first four."""

    width: float
    """Of the face box, in pixels of the full-size image."""

    sharpness: float
    """The ratio of the face's fine detail to its coarse detail, in the most blurred direction."""

    brightness: float
    """The mean gray level of the face, 0 to 255."""

    saturated_fraction: float

    yaw: float = 0
    """The nose's sideways offset from the face's midline, in eye distances."""

    roll_degrees: float = 0

    edge_distance: float = 1
    """From the image's edge to the nearest landmark or the forehead, in face widths."""

    occlusion: float = 0
    """From 0 to 1: how certainly the eyes or the mouth are hidden."""

    @property
    def deficit(self) -> float:
        """From 0 to 1: how much detail blur or an occlusion has removed."""
        blur = float(np.interp(self.sharpness, SHARPNESS_DEFICIT_RANGE, (1, 0)))
        return max(blur, min(self.occlusion, MAX_USABLE_DEFICIT))

    def list_issues(self) -> tuple[str, ...]:
        """Return the names in `QUALITY_ISSUES` whose limit is exceeded."""
        exceeded = (
            self.width < MIN_GOOD_WIDTH,
            self.sharpness < MIN_SHARPNESS,
            self.brightness < MIN_BRIGHTNESS,
            self.saturated_fraction > MAX_SATURATED_FRACTION,
            self.yaw > MAX_YAW or self.roll_degrees > MAX_ROLL_DEGREES,
            self.edge_distance < MIN_EDGE_DISTANCE,
            self.occlusion > MAX_OCCLUSION,
        )
        return tuple(issue for issue, found in zip(QUALITY_ISSUES, exceeded, strict=True) if found)


def measure_crop_quality(pixels: Pixels, width: float) -> QualityMeasures:
    """Measure an aligned crop that is `width` pixels wide at full size."""
    patch = cv2.resize(pixels, (PATCH_SIZE, PATCH_SIZE), interpolation=cv2.INTER_AREA)
    return QualityMeasures(width, *_measure_patch(_convert_to_gray(patch)))


def measure_face_quality(
    pixels: Pixels, landmarks: FloatArray, detection: Detection, image_size: FloatArray
) -> QualityMeasures:
    """Measure `detection`, which is upright in `pixels` with the (5, 2) `landmarks`."""
    target = np.array(STANDARD_LANDMARKS) * PATCH_SIZE
    patch = _convert_to_gray(align_face(pixels, landmarks, target, PATCH_SIZE))
    left_eye, right_eye, nose, left_mouth, right_mouth = (landmarks @ (1, 1j)).tolist()
    eye_axis = right_eye - left_eye
    midpoint = (left_eye + right_eye + left_mouth + right_mouth) / 4
    points = (detection.landmarks @ (1, 1j)).tolist()
    eyes, mouth = sum(points[:2]) / 2, sum(points[3:]) / 2
    points.append(eyes + FOREHEAD_HEIGHT * (eyes - mouth))
    right, bottom = (image_size - 1).tolist()
    edge_distance = min(min(p.real, p.imag, right - p.real, bottom - p.imag) for p in points)
    occlusions = [_measure_occlusion(patch)]
    if attributes := detection.attributes:
        occlusions += [attributes.eye_occlusion, attributes.mouth_occlusion]
    return QualityMeasures(
        detection.width,
        *_measure_patch(patch),
        yaw=abs(((nose - midpoint) * eye_axis.conjugate()).real) / max(abs(eye_axis), 1) ** 2,
        roll_degrees=abs(detection.roll),
        edge_distance=edge_distance / detection.width,
        occlusion=max(occlusions),
    )


def _measure_patch(gray: np.ndarray) -> tuple[float, float, float]:
    """Return the sharpness, brightness and saturated fraction of the inner face."""
    # Both scales are above that of sensor noise, and their ratio ignores contrast.
    fine, coarse = (cv2.GaussianBlur(gray, (0, 0), sigma) for sigma in (0.7, 2))
    # Motion blurs one direction only.
    sharpness = min(
        _measure_curvature(fine, *step) / max(_measure_curvature(coarse, *step), 0.02)
        for step in ((0, 1), (1, 0), (1, 1), (1, -1))
    )
    face = _crop_inner_face(gray)
    return sharpness, cv2.mean(face)[0], np.count_nonzero(face >= SATURATED_LEVEL) / face.size


def _measure_occlusion(patch: np.ndarray) -> float:
    """A mask or sunglasses have less texture than the mouth or the eyes behind them."""
    gray = cv2.GaussianBlur(patch, (0, 0), 0.8)
    gradients = cv2.magnitude(cv2.Sobel(gray, -1, 1, 0), cv2.Sobel(gray, -1, 0, 1))
    mouth, eyes = gradients[39:57, 22:42], (gradients[25:34, 16:28], gradients[25:34, 36:48])
    # The mean of the two middle values is the median, at a fraction of np.median's time.
    sorted_regions = (np.sort(region, axis=None) for region in (mouth, eyes))
    median = min(row[len(row) // 2 - 1] + row[len(row) // 2] for row in sorted_regions) / 2
    texture = median / (cv2.mean(_crop_inner_face(gradients))[0] + 1)
    return float(np.interp(texture, OCCLUSION_TEXTURE_RANGE, (1, 0)))


def _convert_to_gray(patch: np.ndarray) -> np.ndarray:
    return (cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY) if patch.ndim == 3 else patch).astype("f4")


def _measure_curvature(patch: np.ndarray, y_step: int, x_step: int) -> float:
    """Return the standard deviation of the inner face's second difference along one step."""
    neighbors = _crop_inner_face(patch, y_step, x_step) + _crop_inner_face(patch, -y_step, -x_step)
    return float(cv2.meanStdDev(neighbors - 2 * _crop_inner_face(patch))[1].item())


def _crop_inner_face(patch: np.ndarray, y_offset: int = 0, x_offset: int = 0) -> np.ndarray:
    return patch[20 + y_offset : 58 + y_offset, 15 + x_offset : 49 + x_offset]
