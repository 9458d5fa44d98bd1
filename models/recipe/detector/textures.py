"""Procedural images without an upright face, for negatives and backgrounds."""

import string
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from recipe.packs import Image

SOURCE_SIZE = 256
_CHARACTERS = list(string.ascii_letters + string.digits + string.punctuation + " " * 12)


def crop_image(rng: Generator, images: Sequence[Image]) -> Image:
    """Return an enlarged part of an image, inverted so that no face in it is upright."""
    image = images[int(rng.integers(len(images)))]
    side = int(rng.integers(50, 130))
    left = rng.integers(SOURCE_SIZE - side)
    top = rng.choice([0, SOURCE_SIZE - side])
    part = image[top : top + side, left : left + side]
    part = part if rng.random() < 0.5 else image[left : left + side, top : top + side]
    return np.asarray(cv2.resize(part[::-1], (SOURCE_SIZE, SOURCE_SIZE)), np.uint8)


def generate_noise(rng: Generator) -> Image:
    """Return noise with a random power-law spectrum, sometimes stretched or thresholded."""
    field = np.zeros((SOURCE_SIZE, SOURCE_SIZE), np.float32)
    exponent, stretch = rng.uniform(-0.2, 1.3), int(rng.choice([1, 1, 1, 2, 6]))
    for side in (3, 6, 12, 24, 48, 96, 192):
        octave = rng.standard_normal((side, max(side // stretch, 2)), np.float32)
        field += cv2.resize(octave, field.shape, interpolation=cv2.INTER_CUBIC) / side**exponent
    field = np.tanh((field - field.mean()) / field.std() * rng.choice([0.4, 0.4, 1, 5]))
    field = field if rng.random() < 0.5 else field.T
    return np.ascontiguousarray(128 + 127 * field, np.uint8)


def draw_shape(rng: Generator, canvas: Image, radius: float, value: int, thickness: int) -> None:
    """Draw an ellipse, rectangle, triangle or line. A `thickness` of -1 fills it."""
    center = rng.integers(SOURCE_SIZE, size=2)
    extent = (radius * rng.uniform(0.3, 1.5, 2)).astype(int) + 1
    match rng.integers(5):
        case 0 | 1:
            angle = rng.uniform(0, 180)
            cv2.ellipse(
                canvas, center.tolist(), extent, angle, 0, 360, value, thickness, cv2.LINE_AA
            )
        case 2:
            cv2.rectangle(canvas, center - extent, center + extent, value, thickness)
        case 3:
            corners = (center + rng.normal(0, radius, (3, 2))).astype(np.int32)
            cv2.drawContours(canvas, [corners], 0, value, thickness, cv2.LINE_AA)
        case _:
            end = (center + rng.normal(0, 4 * radius, 2)).astype(int)
            cv2.line(
                canvas, center.tolist(), end.tolist(), value, int(rng.integers(1, 6)), cv2.LINE_AA
            )


def draw_dead_leaves(rng: Generator, canvas: Image) -> None:
    """Draw occluding flat shapes with power-law sizes, a model of natural image statistics."""
    min_radius = rng.uniform(3, 16)
    for _ in range(int(np.exp(rng.uniform(1.5, 5.5)))):
        radius = min(min_radius / np.sqrt(rng.uniform(0.001, 1)), 110)
        thickness = -1 if rng.random() < 0.85 else int(rng.integers(1, 6))
        draw_shape(rng, canvas, radius, int(rng.integers(256)), thickness)


def draw_collage(rng: Generator, canvas: Image, images: Sequence[Image]) -> None:
    """Draw occluding shapes that are filled with parts of `images`."""
    for _ in range(rng.integers(3, 16)):
        mask = np.zeros_like(canvas)
        for _ in range(3):
            draw_shape(rng, mask, rng.uniform(10, 60), 255, -1)
        cv2.copyTo(crop_image(rng, images), mask, canvas)


def draw_text(rng: Generator, canvas: Image) -> None:
    """Draw rows of random characters."""
    scale = float(np.exp(rng.uniform(-1, 1.5)))
    font, value = int(rng.integers(8)), int(rng.choice([0, 255]))
    thickness = int(rng.integers(1, int(2 + 2 * scale)))
    for baseline in range(int(20 * scale), SOURCE_SIZE + 20, int(scale * rng.uniform(24, 45))):
        text = "".join(rng.choice(_CHARACTERS, 40))
        cv2.putText(canvas, text, (0, baseline), font, scale, value, thickness, cv2.LINE_AA)


def distort_image(rng: Generator, canvas: Image) -> Image:
    """Return `canvas` under a smooth random displacement, which makes its shapes organic."""
    knot_count = int(rng.integers(4, 24))
    knots = rng.normal(0, rng.uniform(20, 70) / knot_count, (knot_count, knot_count, 2))
    displacements = cv2.resize(knots, canvas.shape, interpolation=cv2.INTER_CUBIC)
    positions = (np.indices(canvas.shape).T + displacements).astype(np.float32, order="C")
    distorted = cv2.remap(canvas, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(distorted, np.uint8)


def emboss_image(rng: Generator, canvas: Image) -> Image:
    """Return `canvas` shaded as a relief, like rock, cloth or a coin."""
    heights = cv2.GaussianBlur(canvas.astype(np.float32), (0, 0), rng.uniform(1, 5))
    slopes = cv2.Sobel(heights, -1, 1, 0) * rng.normal() + cv2.Sobel(heights, -1, 0, 1)
    shading = slopes / (slopes.std() + 1) * rng.uniform(15, 45)
    return (0.5 * canvas + 64 + shading).clip(0, 255).astype(np.uint8)


def generate_texture(seed: int, images: Sequence[Image]) -> Image:
    """Return a (SOURCE_SIZE, SOURCE_SIZE) image that has no upright face."""
    rng = np.random.default_rng(seed)
    canvas = generate_noise(rng) if rng.random() < 0.35 else crop_image(rng, images)
    if rng.random() < 0.15:
        canvas[:] = rng.integers(256)
    if rng.random() < 0.5:
        draw_collage(rng, canvas, images)
    if rng.random() < 0.4:
        draw_dead_leaves(rng, canvas)
    if rng.random() < 0.22:
        if rng.random() < 0.5:
            canvas[:] = rng.integers(256)
        draw_text(rng, canvas)
    if rng.random() < 0.4:
        canvas = np.asarray(cv2.addWeighted(canvas, 0.7, generate_noise(rng), 0.3, 0), np.uint8)
    if rng.random() < 0.3:
        canvas = distort_image(rng, canvas)
    if rng.random() < 0.25:
        canvas = emboss_image(rng, canvas)
    if rng.random() < 0.2:
        canvas = np.asarray(cv2.bitwise_not(canvas), np.uint8)
    if rng.random() < 0.1:
        period = int(rng.integers(12, 90))
        repeat_count = SOURCE_SIZE // period + 1
        tiled = np.tile(canvas[:period, :period], (repeat_count, repeat_count))
        canvas = tiled[:SOURCE_SIZE, :SOURCE_SIZE].copy()
    if rng.random() < 0.2:
        # Symmetric objects are the usual false detections.
        canvas[:, SOURCE_SIZE // 2 :] = canvas[:, : SOURCE_SIZE // 2][:, ::-1]
    return canvas
