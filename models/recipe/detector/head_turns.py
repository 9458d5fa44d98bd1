"""Head turns synthesized from one image and its depth map, since LFW has few large ones."""

import cv2
import numpy as np
from numpy.typing import NDArray

from recipe.packs import Image

type Points = NDArray[np.complex64]


def turn_head(
    image: Image, depths: NDArray[np.int8], points: Points, quarter_turns: int, angle: float
) -> tuple[Image, Points]:
    """Return the square `image` and its `points` with the nose moved by `angle` radians.

    The nose moves right, down, left or up for `quarter_turns` of 0 to 3. `depths` is a reduced map
    of the distance from the camera, in pixels of `image`.
    """
    size, direction = len(image), 1j**quarter_turns
    middle = (size - 1) / 2
    depth_map = cv2.resize(depths.astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC)
    columns = np.arange(size, dtype=np.float32)
    targets = middle + (columns - middle) * np.cos(angle)
    targets = targets - np.rot90(depth_map, quarter_turns) * np.sin(angle)
    # A pixel that would move behind its left neighbor is hidden by it.
    visible_targets = np.maximum.accumulate(targets, axis=1)
    sources = np.array([np.interp(columns, row, columns) for row in visible_targets], np.float32)
    rows = np.repeat(columns[:, None], size, axis=1)
    upright = np.ascontiguousarray(np.rot90(image, quarter_turns))
    turned = np.rot90(cv2.remap(upright, sources, rows, cv2.INTER_LINEAR), -quarter_turns)

    center = middle * (1 + 1j)
    rotated = (points - center) / direction + center
    y, x = (part.round().clip(0, size - 1).astype(int) for part in (rotated.imag, rotated.real))
    moved = points + (targets[y, x] - x) * direction
    return np.ascontiguousarray(turned, np.uint8), moved.astype(np.complex64)
