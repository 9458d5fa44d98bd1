"""An encoded image, from which regions are rendered at any scale and orientation."""

import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin

from faceverify.arrays import FloatArray, Pixels
from faceverify.imaging.decoding import decode_image, read_exif_orientation
from faceverify.imaging.header import open_image

# A JPEG is first decoded at the smallest of 1/8, 1/4, 1/2 and 1 that keeps this many pixels.
# Entropy decoding dominates, so a smaller size would save little and force more second decodes.
MIN_FIRST_DECODE_PIXELS = 400_000
MAX_JPEG_DECODE_PIXELS = 28_000_000

# For each EXIF orientation, the matrix from the stored axes to the upright ones.
EXIF_AXES = {
    1: ((1, 0), (0, 1)),
    2: ((-1, 0), (0, 1)),
    3: ((-1, 0), (0, -1)),
    4: ((1, 0), (0, -1)),
    5: ((0, 1), (1, 0)),
    6: ((0, -1), (1, 0)),
    7: ((0, -1), (-1, 0)),
    8: ((0, 1), (-1, 0)),
}


@dataclass(frozen=True, eq=False)
class View:
    """Pixels of a region, whose own center is at `center` in the image.

    Image coordinates are those of the full-size, EXIF-upright image. `axes` is the (2, 2) matrix
    from a displacement in the view to one in the image. Integers are pixel centers in both.
    """

    pixels: Pixels
    center: FloatArray
    axes: FloatArray
    quarter_turns: int

    @property
    def scale(self) -> float:
        """View pixels per image pixel."""
        return 1 / math.hypot(*self.axes[:, 0])

    def map_to_image(self, points: FloatArray) -> FloatArray:
        """Return (..., 2) view `points` in image coordinates."""
        offsets = points - _compute_center(self.pixels)
        return cast("FloatArray", offsets @ self.axes.T + self.center)

    def map_from_image(self, points: FloatArray) -> FloatArray:
        """Return (..., 2) image `points` in view coordinates."""
        # The columns of `axes` are orthogonal, so this is its inverse, transposed.
        inverse = self.axes / np.vecdot(self.axes, self.axes, axis=0)
        return cast("FloatArray", (points - self.center) @ inverse + _compute_center(self.pixels))

    def rotate(self, quarter_turns: int) -> View:
        """Return this view turned anticlockwise."""
        if quarter_turns == 0:
            return self
        return View(
            np.ascontiguousarray(np.rot90(self.pixels, quarter_turns)),
            self.center,
            self.axes @ np.linalg.matrix_power(EXIF_AXES[6], quarter_turns),
            (self.quarter_turns + quarter_turns) % 4,
        )

    def pad(self, margin: int) -> View:
        """Return this view with its edges extended by `margin` pixels."""
        pixels = cv2.copyMakeBorder(
            self.pixels, margin, margin, margin, margin, cv2.BORDER_REPLICATE
        )
        return View(cast("Pixels", pixels), self.center, self.axes, self.quarter_turns)


class ImageSource:
    """Decodes `data` once, and a JPEG again only if a view needs more resolution or color.

    A Pillow image as `data` must be decoded already, as `convert_image_input` returns it.
    """

    def __init__(self, data: bytes | Image.Image, *, color: bool) -> None:
        self._data = b"" if isinstance(data, Image.Image) else data
        self._color = color
        image = data if isinstance(data, Image.Image) else open_image(data)
        self._is_jpeg = isinstance(image, JpegImagePlugin.JpegImageFile)
        self._stored_size = image.size
        self.pixel_count = image.width * image.height
        self._decode(image, math.sqrt(self.pixel_count / MIN_FIRST_DECODE_PIXELS), color)
        self._exif_axes = np.array(EXIF_AXES[read_exif_orientation(image)], float)
        if not self._is_jpeg:
            self._stored_size = image.size
        self.size: FloatArray = np.abs(self._exif_axes @ self._stored_size)
        self.short_side, self.long_side = sorted(self._stored_size)
        self.center: FloatArray = (self.size - 1) / 2

    def render_view(
        self,
        scale: float,
        center: FloatArray | None = None,
        side: float = math.inf,
        *,
        min_scale: float | None = None,
        color: bool = False,
    ) -> View:
        """Return the part of the image that lies in the square of `side` around `center`.

        The view is at `scale`. If `min_scale` is given, any scale from there to twice `scale` will
        do, and the pixels are not interpolated.
        """
        color = color or self._color
        self._ensure_decoded(1 / (min_scale or scale), color)
        offset = (0, 0) if center is None else (center - self.center) @ self._exif_axes
        (left, right), (top, bottom) = (
            _clip_interval((full / 2 + shift) / self._reduction, side / self._reduction, length)
            for full, shift, length in zip(self._stored_size, offset, self._image.size, strict=True)
        )
        factor = max(1, int(1.001 / (scale * self._reduction)))
        box = (left, top, right, bottom)
        region = self._image.reduce(factor, box) if factor > 1 else self._image.crop(box)
        mode = "RGB" if color else "L"
        pixels = np.asarray(region if region.mode == mode else region.convert(mode))
        extent = np.array(region.size, float) * (factor * self._reduction)
        if min_scale is None:
            size = tuple(max(1, round(length * scale)) for length in extent)
            if size != region.size:
                pixels = cv2.resize(pixels, size)
        region_offset = (
            np.array((left, top)) * self._reduction + (extent - self._stored_size) / 2
        ) @ self._exif_axes.T
        pixels = _orient_pixels(pixels, self._exif_axes)
        steps = np.abs(self._exif_axes @ extent) / pixels.shape[1::-1]
        return View(pixels, self.center + region_offset, np.diag(steps), 0)

    def _ensure_decoded(self, max_reduction: float, color: bool) -> None:
        if self._is_jpeg and (
            self._select_reduction(max_reduction) < self._reduction or color > self._has_color
        ):
            self._decode(open_image(self._data), max_reduction, color)

    def _select_reduction(self, max_reduction: float) -> int:
        reduction = next((value for value in (8, 4, 2) if value <= max_reduction * 1.001), 1)
        return max(reduction, 1 if self.pixel_count <= MAX_JPEG_DECODE_PIXELS else 2)

    def _decode(self, image: Image.Image, max_reduction: float, color: bool) -> None:
        width, height = image.size
        self._reduction = 1
        self._has_color = color or image.mode != "RGB"
        if self._is_jpeg:
            reduction = self._select_reduction(max_reduction)
            size = (max(1, width // reduction), max(1, height // reduction))
            if draft := image.draft(None if color else "L", size):
                self._reduction = round(width / draft[1][2])
        self._image = decode_image(image)
        self._reduction *= round(max(image.size) / max(self._image.size))


def _compute_center(pixels: Pixels) -> FloatArray:
    return np.array(((pixels.shape[1] - 1) / 2, (pixels.shape[0] - 1) / 2))


def _clip_interval(middle: float, length: float, limit: int) -> tuple[int, int]:
    """Return the non-empty integer interval around `middle` within 0 to `limit`."""
    start = int(min(max(middle - length / 2, 0), limit - 1))
    return start, math.ceil(min(max(middle + length / 2, start + 1), limit))


def _orient_pixels(pixels: Pixels, axes: FloatArray) -> Pixels:
    if axes[0, 0] == 0:
        pixels = pixels.swapaxes(0, 1)
    x_step, y_step = axes.sum(axis=1).astype(int)
    return np.ascontiguousarray(pixels[::y_step, ::x_step])
