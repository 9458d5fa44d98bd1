"""Simulated prints and screens: an image on a flat or bent sheet before a pinhole camera.

Lengths are in eye distances of the printed face, which are 63 mm at life size.
"""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from faceverify.arrays import FloatArray, Pixels

type Medium = Literal["flat print", "screen", "bent print"]

FRAME_WIDTH, FRAME_HEIGHT = 480, 360
FRAME_COUNT = 24
MAX_YAW_DEGREES = 60
# A radius of 7 cm at life size, which is rounder than a head.
MAX_CURVATURE = 0.9
MAX_NOISE_SIGMA = 8
SHEET_HALF_SIDE = 2.0
BACKGROUND_COLOR = (110, 110, 110)


@dataclass(frozen=True)
class Presentation:
    """How the sheet is held in one frame. Angles are in radians."""

    yaw: float
    pitch: float
    roll: float
    axis_angle: float
    """From the vertical to the axis about which the sheet bends."""
    curvature: float
    """Positive if the middle is nearest to the camera."""
    curvature_slope: float
    """The change of curvature per unit of width, which bends the sheet into an S."""
    distance: float
    eye_distance_pixels: float


def render_attack(image: Pixels, eyes: FloatArray, medium: Medium, seed: int) -> Iterator[Pixels]:
    """Yield frames of `image`, whose (2, 2) `eyes` are known, turned from one side to the other."""
    generator = np.random.default_rng(seed)
    distance, eye_distance_pixels = generator.uniform((4, 32), (12, 70))
    is_bent = medium == "bent print"
    curvature = generator.uniform(0.2, MAX_CURVATURE) * generator.choice((1, 1, -1)) * is_bent
    axis_angle = generator.choice((0, 0, math.pi / 2, generator.uniform(0, math.pi)))
    noise_sigma = generator.uniform(0, MAX_NOISE_SIGMA)
    if medium == "screen":
        image = _simulate_screen(image, generator)
    for yaw in np.radians(np.linspace(-MAX_YAW_DEGREES, MAX_YAW_DEGREES, FRAME_COUNT)):
        presentation = Presentation(
            yaw,
            pitch=generator.normal(0, 0.2),
            roll=generator.normal(0, 0.1),
            axis_angle=axis_angle,
            curvature=curvature * generator.uniform(0.6, 1),
            curvature_slope=generator.normal(0, 0.2) * is_bent,
            distance=distance,
            eye_distance_pixels=eye_distance_pixels,
        )
        frame = render_sheet(image, eyes, presentation)
        # Without noise, a print's frames would be more alike than any camera's.
        noise = noise_sigma * generator.standard_normal((*frame.shape[:2], 1), np.float32)
        yield np.asarray((frame + noise).clip(0, 255), np.uint8)


def render_sheet(image: Pixels, eyes: FloatArray, presentation: Presentation) -> Pixels:
    """Return the camera's frame, by intersecting each pixel's ray with the sheet."""
    arc, step = np.linspace(-SHEET_HALF_SIDE, SHEET_HALF_SIDE, 201, retstep=True)
    slope = arc * (presentation.curvature + presentation.curvature_slope * arc / 2)
    # The sheet's cross-section, as z + ix. The y axis runs along its straight lines.
    section = 1j * np.cumsum(np.exp(-1j * slope)) * step
    section -= section[len(arc) // 2]
    angles = presentation.roll, presentation.pitch, presentation.yaw, presentation.axis_angle
    rotation = Rotation.from_euler("ZXY", angles[:3]) * Rotation.from_euler("Z", angles[3])
    x_axis, y_axis, z_axis = np.asarray(rotation.as_matrix()).reshape(3, 3).tolist()
    camera = [-presentation.distance * value for value in z_axis]
    section -= camera[2] + 1j * camera[0]
    bearings = np.angle(section)
    # Keep the part around the middle that faces the camera.
    part_indices = np.cumsum(np.diff(bearings, prepend=-math.inf) <= 0)
    visible = part_indices == part_indices[len(arc) // 2]

    rows, columns = np.indices((FRAME_HEIGHT, FRAME_WIDTH), np.float32, sparse=True)
    focal_length = presentation.eye_distance_pixels * presentation.distance
    ray_x, ray_y, ray_z = (
        (columns - FRAME_WIDTH / 2) * x + (rows - FRAME_HEIGHT / 2) * y + focal_length * z
        for x, y, z in zip(x_axis, y_axis, z_axis, strict=True)
    )
    ray_bearings = np.arctan2(ray_x, ray_z)
    across = np.interp(ray_bearings, bearings[visible], arc[visible], left=-99, right=99)
    ranges = np.interp(ray_bearings, bearings[visible], abs(section[visible]))
    along = camera[1] + ray_y * ranges / np.hypot(ray_x, ray_z)
    points = (across + 1j * along) * cmath.exp(1j * presentation.axis_angle) + 0.5j
    points = points * math.dist(*eyes) + complex(*eyes.mean(axis=0))
    source_map = points.astype(np.complex64)[..., None].view(np.float32)
    frame = cv2.remap(image, source_map, None, cv2.INTER_LINEAR, borderValue=BACKGROUND_COLOR)
    return np.asarray(frame, np.uint8)


def _simulate_screen(image: Pixels, generator: np.random.Generator) -> Pixels:
    """Return `image` with a display's gamma, a reflection and moiré."""
    y, x = np.indices(image.shape[:2]) / image.shape[1]
    reflection = 60 * np.exp(-(((x + y / 2 - generator.uniform(0.3, 1)) / 0.15) ** 2))
    moire = 1 + 0.06 * np.sin(generator.uniform(150, 400) * (x + 0.2 * y))
    levels = 255 * (image / 255) ** generator.uniform(0.7, 1.3)
    return np.asarray((levels * moire[..., None] + reflection[..., None]).clip(0, 255), np.uint8)
