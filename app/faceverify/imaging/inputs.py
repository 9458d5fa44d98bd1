"""The forms in which the Python API takes an image."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from faceverify.errors import ImageError, InvalidImageError, PayloadTooLargeError
from faceverify.imaging import limits
from faceverify.imaging.decoding import WHITE_LEVELS
from faceverify.imaging.files import read_image_file
from faceverify.imaging.header import translate_decoder_errors

MAX_QUOTED_PATH_LENGTH = 200

type ImageInput = bytes | str | os.PathLike[str] | Image.Image | NDArray[Any]
"""A file's bytes or its path, a Pillow image, or a (height, width, 3) RGB array."""


def convert_image_input(image: ImageInput) -> bytes | Image.Image:
    """Return `image` in a form that `ImageSource` reads, without modifying it."""
    match image:
        case bytes() | bytearray() | memoryview():
            return bytes(image)
        case str() | os.PathLike():
            return _read_path(os.fsdecode(image))
        case Image.Image():
            _check_size(*image.size)
            # The copy has no file behind it, and keeps the EXIF orientation.
            with translate_decoder_errors():
                return image.copy()
        case np.ndarray():
            return _convert_array(image)
    raise InvalidImageError(
        f"The image has the type {type(image).__name__}. "
        "Pass a file's bytes, a path, a Pillow image or an RGB array."
    )


def _read_path(path: str) -> bytes:
    quoted_path = repr(path[:MAX_QUOTED_PATH_LENGTH])
    try:
        return read_image_file(Path(path).expanduser())
    except ImageError as error:
        raise type(error)(f"{quoted_path}: {error}") from error
    except (ValueError, RuntimeError) as error:
        raise InvalidImageError(f"{quoted_path} is not a valid path: {error}.") from error


def _convert_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.ndim < 2 or array.shape[2:] not in {(), (3,), (4,)} or array.dtype.kind not in "uif":
        raise InvalidImageError(
            f"The array has the shape {array.shape} and the dtype {array.dtype}. Pass numbers in "
            "the shape (height, width, 3) for RGB, (height, width, 4) for RGBA or (height, width)."
        )
    _check_size(array.shape[1], array.shape[0])
    if array.dtype != np.uint8:
        minimum, maximum = float(array.min()), float(array.max())
        if not 0 <= minimum <= maximum <= WHITE_LEVELS[-1]:
            raise InvalidImageError(
                f"The array's values range from {minimum:g} to {maximum:g}. "
                "Pass values from 0 to 255, or from 0 to 1."
            )
        white_level = next(level for level in WHITE_LEVELS if maximum <= level)
        array = np.rint(array * np.float32(255 / white_level)).astype(np.uint8)
    return Image.fromarray(array)


def _check_size(width: int, height: int) -> None:
    if not (width and height):
        raise InvalidImageError(f"The image is empty ({width}×{height} pixels).")
    if width * height > limits.MAX_FULL_DECODE_PIXELS or max(width, height) > limits.MAX_IMAGE_SIDE:
        raise PayloadTooLargeError(
            f"The image has {width}×{height} pixels, and the limit is "
            f"{limits.MAX_FULL_DECODE_PIXELS:,} pixels and {limits.MAX_IMAGE_SIDE:,} a side. "
            "Reduce its size."
        )
