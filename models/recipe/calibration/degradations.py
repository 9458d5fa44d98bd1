"""Simulated degradations: each changes every image in the same way, as a camera or a mask does."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from faceverify.arrays import FloatArray
from faceverify.imaging.alignment import STANDARD_LANDMARKS, fit_similarity_transform

# Outlines in the standard alignment, 112 pixels wide.
MASK_OUTLINE = ((56, 62), (100, 70), (96, 102), (74, 124), (38, 124), (16, 102), (12, 70))
SCARF_OUTLINE = ((6, 70), (56, 66), (106, 70), (112, 140), (0, 140))
HAND_OUTLINE = ((30, 72), (86, 66), (104, 84), (112, 130), (60, 120), (26, 100))
SUNGLASSES_OUTLINE = (
    *((18, 41), (94, 41), (92, 60), (82, 66), (64, 63)),
    *((58, 48), (54, 48), (48, 63), (30, 66), (20, 60)),
)
CAP_OUTLINE = ((0, 0), (112, 0), (112, 44), (56, 47), (0, 44))
VISOR_OUTLINE = ((14, 38), (98, 38), (96, 62), (16, 62))


@dataclass(frozen=True, eq=False)
class Scene:
    """(height, width, 3) RGB `pixels` from 0 to 255, and the face's (5, 2) `landmarks`."""

    pixels: np.ndarray
    landmarks: FloatArray
    face_width: float
    generator: np.random.Generator

    def map_points(self, points: tuple[tuple[int, int], ...]) -> FloatArray:
        """Return `points` of the standard alignment in the image's coordinates."""
        transform = fit_similarity_transform(np.array(STANDARD_LANDMARKS) * 112, self.landmarks)
        return np.asarray(np.array(points) @ transform[:, :2].T + transform[:, 2])


type Degradation = Callable[[Scene], Scene]


def resize_face(face_width: float, scene: Scene) -> Scene:
    scale = face_width / scene.face_width
    pixels = cv2.resize(scene.pixels, None, None, scale, scale, cv2.INTER_AREA)
    return replace(scene, pixels=pixels, landmarks=scene.landmarks * scale, face_width=face_width)


def defocus_image(sigma_ratio: float, scene: Scene) -> Scene:
    sigma = sigma_ratio * scene.face_width
    return replace(scene, pixels=cv2.GaussianBlur(scene.pixels, (0, 0), sigma))


def add_motion_blur(length_ratio: float, step: tuple[int, int], scene: Scene) -> Scene:
    """Average along `step`, which is (y, x) with values 0 or 1."""
    length = round(length_ratio * scene.face_width / math.hypot(*step))
    kernel = np.eye(length) if all(step) else np.ones([length if moves else 1 for moves in step])
    return replace(scene, pixels=cv2.filter2D(scene.pixels, -1, kernel / length))


def add_noise(sigma: float, scene: Scene) -> Scene:
    noise = scene.generator.normal(0, sigma, scene.pixels.shape)
    return replace(scene, pixels=scene.pixels + noise)


def compress_image(quality: int, scene: Scene) -> Scene:
    pixels = scene.pixels.clip(0, 255).astype(np.uint8)[..., ::-1]
    _, data = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, quality))
    return replace(scene, pixels=np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB), np.float32))


def change_exposure(white_level: float, gamma: float, scene: Scene) -> Scene:
    return replace(scene, pixels=white_level * (scene.pixels.clip(0) / 255) ** gamma)


def add_side_light(scene: Scene) -> Scene:
    offsets = (np.arange(scene.pixels.shape[1]) - scene.landmarks[2, 0]) / scene.face_width
    return replace(scene, pixels=scene.pixels * (0.75 + 0.5 * np.tanh(5 * offsets))[:, None])


def add_flare(scene: Scene) -> Scene:
    rows, columns = np.indices(scene.pixels.shape[:2])
    distances = np.hypot(columns - scene.landmarks[1, 0], rows - scene.landmarks[1, 1])
    flare = 200 * np.exp(-((distances / (0.5 * scene.face_width)) ** 2))
    return replace(scene, pixels=scene.pixels + flare[..., None])


def simulate_infrared(scene: Scene) -> Scene:
    """Return the red channel as gray, with the flat skin tones of a near-infrared camera."""
    return change_exposure(255, 0.6, replace(scene, pixels=scene.pixels[..., [0, 0, 0]]))


def raise_viewpoint(scene: Scene) -> Scene:
    """Return the keystone and foreshortening of a camera above a door."""
    height, width = scene.pixels.shape[:2]
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    moved = np.array([[-0.06, 0.06], [1.06, 0.06], [0.92, 0.94], [0.08, 0.94]])
    source, target = ((points * (width, height)).astype(np.float32) for points in (corners, moved))
    transform = cv2.getPerspectiveTransform(source, target)
    pixels = cv2.warpPerspective(
        scene.pixels, transform, (width, height), borderMode=cv2.BORDER_REPLICATE
    )
    return replace(scene, pixels=pixels)


def crop_tightly(margin: int, scene: Scene) -> Scene:
    """Crop from the brow to the chin, plus `margin` pixels of the standard alignment."""
    corners = scene.map_points(((20 - margin, 36 - margin), (92 + margin, 110 + margin)))
    (left, top), (right, bottom) = corners.round().clip(0).astype(int)
    pixels = scene.pixels[top:bottom, left:right]
    return replace(scene, pixels=pixels, landmarks=scene.landmarks - (left, top))


def draw_occluder(
    outline: tuple[tuple[int, int], ...], color: tuple[int, int, int], scene: Scene
) -> Scene:
    polygon = scene.map_points(outline).round().astype(np.int32)
    return replace(scene, pixels=cv2.fillPoly(scene.pixels.copy(), [polygon], color))


_MASK = partial(draw_occluder, MASK_OUTLINE, (170, 205, 235))
_SUNGLASSES = partial(draw_occluder, SUNGLASSES_OUTLINE, (15, 15, 20))
_DARKNESS = (partial(change_exposure, 50, 1.3), partial(add_noise, 4))

# Features are cached under these names: rename a degradation when you change it.
COHORT_DEGRADATIONS: dict[str, tuple[Degradation, ...]] = {
    "mask": (_MASK,),
    "sunglasses": (_SUNGLASSES,),
    "mask-sunglasses": (_MASK, _SUNGLASSES),
    "blur-3": (partial(defocus_image, 0.03),),
    "blur-5": (partial(defocus_image, 0.05),),
    "noise-20": (partial(add_noise, 20),),
    "noise-40": (partial(add_noise, 40),),
    "jpeg-5": (partial(compress_image, 5),),
    "darkness": _DARKNESS,
    "overexposure": (partial(change_exposure, 380, 0.6),),
    "side-light": (add_side_light,),
    "tiny-28": (partial(resize_face, 28),),
    "tight-crop": (partial(crop_tightly, 2),),
    "darkness-blur": (partial(defocus_image, 0.02), *_DARKNESS),
    "motion-blur": (partial(add_motion_blur, 0.15, (0, 1)),),
    "vertical-motion-blur": (partial(add_motion_blur, 0.15, (1, 0)),),
    "cap": (partial(draw_occluder, CAP_OUTLINE, (235, 235, 235)),),
}
# What a user is told when an image is refused for being like these.
ISSUES_BY_DEGRADATION = dict.fromkeys(COHORT_DEGRADATIONS, "low_sharpness") | {
    **dict.fromkeys(("mask", "sunglasses", "mask-sunglasses", "cap"), "occluded_face"),
    **dict.fromkeys(("darkness", "darkness-blur", "side-light"), "low_brightness"),
    "overexposure": "high_brightness",
    "tiny-28": "small_face",
    "tight-crop": "cropped_face",
}
# The fit sees these and the cohort does not, so the weights also cover what the cohort lacks.
FITTED_DEGRADATIONS: dict[str, tuple[Degradation, ...]] = COHORT_DEGRADATIONS | {
    "flare": (add_flare,),
    "scarf": (partial(draw_occluder, SCARF_OUTLINE, (40, 30, 35)),),
    "hand": (partial(draw_occluder, HAND_OUTLINE, (200, 150, 125)),),
    "visor": (partial(draw_occluder, VISOR_OUTLINE, (190, 90, 40)),),
}
# These set no threshold.
DEGRADATIONS: dict[str, tuple[Degradation, ...]] = FITTED_DEGRADATIONS | {
    "diagonal-motion-blur": (partial(add_motion_blur, 0.15, (1, 1)),),
    "infrared": (simulate_infrared, partial(add_noise, 6)),
    "overhead": (raise_viewpoint,),
    "tiny-jpeg": (partial(resize_face, 40), partial(compress_image, 20)),
    "tight-crop-noise": (partial(crop_tightly, 6), partial(add_noise, 15)),
    "gray-mask-noise": (
        partial(draw_occluder, MASK_OUTLINE, (110, 110, 110)),
        partial(add_noise, 10),
    ),
}
