"""How far a head has turned, by two measures that turning a flat image leaves unchanged.

Both work in the affine frame of the eyes and the mouth. Lengths are in eye distances, and positive
toward the image's right, which is the person's left.
"""

import cmath
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from faceverify.arrays import FloatArray, Pixels

_TEXTURE_SIZE = 96
_EYE_DISTANCE = 32
_LEFT_EYE, _RIGHT_EYE, _MOUTH = (32, 32), (64, 32), (48, 68)
# Half widths and half heights, for the left eye, the right eye, the mouth and the nose.
_PATCH_RADII = ((8, 5), (8, 5), (15, 5), (4, 3))
_SEARCH_HEIGHT = 3
_SEARCH_RADII = tuple((width, _SEARCH_HEIGHT) for width in (5, 5, 5, 7))
# The nose moves by about this fraction of what its landmark shows.
_NOSE_MOTION_RATIO = 0.7
_MIN_MATCH_CORRELATION = 0.35


@dataclass(frozen=True)
class Parallax:
    shift: float
    """How far the nose's texture has moved against that of the eyes and the mouth."""

    is_matched: bool
    """False if the eyes or the mouth were not clearly found again."""

    nose_correlation: float
    """Near 1 if the nose looks the same in both poses."""


class _Match(NamedTuple):
    x_shift: float
    y_shift: int
    correlation: float


@dataclass(frozen=True, eq=False)
class PoseView:
    """What later frames are compared with: a pose, and patches of its texture."""

    nose_offset: float
    nose_height: float
    aspect_ratio: float
    shear: float
    patches: tuple[FloatArray, ...]


@dataclass(frozen=True, eq=False)
class HeadPose:
    nose_offset: float
    """From the midline to the nose's landmark. It changes by about 0.01 a degree."""

    nose_height: float
    """0 at the eyes and 1 at the mouth."""

    aspect_ratio: float
    """The eye distance, over the distance from the eyes to the mouth."""

    shear: float
    """From the eyes' axis clockwise to the mouth, less a right angle, in radians."""

    texture: FloatArray
    """(96, 96): the face in its affine frame, band-pass filtered."""

    def create_view(self) -> PoseView:
        centers = _locate_patches(self.nose_offset, self.nose_height)
        patches = tuple(
            _cut_patch(self.texture, center, radii).copy()
            for center, radii in zip(centers, _PATCH_RADII, strict=True)
        )
        return PoseView(self.nose_offset, self.nose_height, self.aspect_ratio, self.shear, patches)

    def measure_parallax(self, earlier: PoseView) -> Parallax:
        """Find the patches of `earlier` in this pose's texture.

        A landmark network infers a turn from a bent print's outline. The texture shows only
        the print's true depth, which is a fraction of a nose's.
        """
        nose_shift = _NOSE_MOTION_RATIO * _EYE_DISTANCE * (self.nose_offset - earlier.nose_offset)
        matches = [
            _match_patch(self.texture, *arguments)
            for arguments in zip(
                earlier.patches,
                _locate_patches(earlier.nose_offset, earlier.nose_height),
                (0, 0, 0, round(nose_shift)),
                _SEARCH_RADII,
                strict=True,
            )
        ]
        left_eye, right_eye, mouth, nose = (match.x_shift for match in matches)
        eyes = (left_eye + right_eye) / 2
        shift = (nose - eyes - earlier.nose_height * (mouth - eyes)) / _EYE_DISTANCE
        is_matched = all(
            abs(match.y_shift) < _SEARCH_HEIGHT and match.correlation > _MIN_MATCH_CORRELATION
            for match in matches[:3]
        )
        return Parallax(shift, is_matched, matches[3].correlation)


def measure_head_pose(pixels: Pixels, landmarks: FloatArray) -> HeadPose:
    """Measure the upright face with (5, 2) `landmarks` in gray `pixels`."""
    left_eye, right_eye, nose, left_mouth, right_mouth = landmarks
    eyes, mouth = (left_eye + right_eye) / 2, (left_mouth + right_mouth) / 2
    axes = np.column_stack((right_eye - left_eye, mouth - eyes))
    nose_offset, nose_height = np.linalg.solve(axes, nose - eyes).tolist()
    mouth_axis = complex(*axes[:, 1]) / complex(*axes[:, 0])
    aspect_ratio, shear = 1 / mouth_axis.imag, cmath.phase(mouth_axis / 1j)
    # warpAffine does not low-pass filter, so sample twice as densely and average.
    transform = cv2.getAffineTransform(
        np.array((left_eye, right_eye, mouth), np.float32),
        2 * np.array((_LEFT_EYE, _RIGHT_EYE, _MOUTH), np.float32),
    )
    size = (_TEXTURE_SIZE, _TEXTURE_SIZE)
    enlarged_size = (2 * _TEXTURE_SIZE, 2 * _TEXTURE_SIZE)
    enlarged = cv2.warpAffine(pixels, transform, enlarged_size, borderMode=cv2.BORDER_REPLICATE)
    crop = np.log(cv2.resize(enlarged, size, interpolation=cv2.INTER_AREA).astype(np.float32) + 8)
    texture = cv2.GaussianBlur(crop, (0, 0), 0.7) - cv2.GaussianBlur(crop, (0, 0), 3)
    return HeadPose(nose_offset, nose_height, aspect_ratio, shear, np.asarray(texture, np.float32))


def _locate_patches(nose_offset: float, nose_height: float) -> tuple[tuple[int, int], ...]:
    nose_x = _MOUTH[0] + _EYE_DISTANCE * nose_offset
    nose_y = _LEFT_EYE[1] + (_MOUTH[1] - _LEFT_EYE[1]) * min(max(nose_height, 0), 1)
    return _LEFT_EYE, _RIGHT_EYE, _MOUTH, (round(nose_x), round(nose_y) - 1)


def _cut_patch(texture: FloatArray, center: tuple[int, int], radii: tuple[int, int]) -> FloatArray:
    (x, y), (half_width, half_height) = center, radii
    return texture[y - half_height : y + half_height + 1, x - half_width : x + half_width + 1]


def _match_patch(
    texture: FloatArray,
    patch: FloatArray,
    center: tuple[int, int],
    expected_shift: int,
    search_radii: tuple[int, int],
) -> _Match:
    """Return the shift of `patch` from `center`, horizontally in fractional pixels."""
    radii = (patch.shape[1] // 2 + search_radii[0], patch.shape[0] // 2 + search_radii[1])
    window = _cut_patch(texture, (center[0] + expected_shift, center[1]), radii)
    correlations = cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED)
    _, correlation, _, (column, row) = cv2.minMaxLoc(correlations)
    shift = float(expected_shift + column - search_radii[0])
    if 0 < column < correlations.shape[1] - 1:
        before, peak, after = correlations[row, column - 1 : column + 2].tolist()
        # The vertex of the parabola through the three. `before` is under the first maximum.
        shift += (before - after) / (2 * (before - 2 * peak + after))
    return _Match(shift, row - search_radii[1], correlation)
