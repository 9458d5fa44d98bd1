"""Images and their labels in one file, compressed so that it is quick to copy to a GPU machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

type Image = NDArray[np.uint8]


def encode_image(image: Image, quality: int) -> Image:
    """Return the bytes of the gray `image` as WebP."""
    return np.asarray(cv2.imencode(".webp", image, (cv2.IMWRITE_WEBP_QUALITY, quality))[1])


def decode_image(encoded: Image) -> Image:
    """Return the gray pixels of the image file whose bytes are `encoded`."""
    image = cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)
    if image is None:
        raise ValueError(f"encoded ({encoded.size} bytes) is not an image that OpenCV can decode")
    return np.asarray(image, np.uint8)


def read_image(path: Path) -> Image:
    """Return the gray pixels of the image file at `path`."""
    return decode_image(np.fromfile(path, np.uint8))


def write_pack(path: Path, encoded_images: Sequence[Image], **labels: Any) -> None:
    """Write `encoded_images` and the arrays `labels` to `path`, atomically."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_suffix(".partial")
    with partial_path.open("wb") as file:
        np.savez_compressed(
            file,
            image_bytes=np.concatenate(encoded_images),
            image_ends=np.cumsum([len(encoded) for encoded in encoded_images]),
            **labels,
        )
    partial_path.replace(path)


def read_pack(path: Path) -> tuple[list[Image], dict[str, NDArray[Any]]]:
    """Return the encoded images and the labels that `write_pack` wrote to `path`."""
    labels = dict(np.load(path))
    return np.split(labels.pop("image_bytes"), labels.pop("image_ends")[:-1]), labels
