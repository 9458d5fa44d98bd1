"""Pack images and labels into one training file: `python -m recipe.detector.pack`."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from recipe.detector.textures import SOURCE_SIZE
from recipe.labelling.mesh import derive_landmarks
from recipe.packs import encode_image, read_image, write_pack

WEBP_QUALITY = 80
MAX_BYSTANDER_COUNT = 6
DEPTH_MAP_SIZE = 36
# Mirror pairs of mesh vertices on the eyes, brows, nose, lips and jaw. They are extra training
# targets, which regularise the five landmarks.
AUXILIARY_VERTEX_PAIRS = (
    (33, 263), (133, 362), (159, 386), (145, 374), (70, 300), (105, 334), (107, 336), (98, 327),
    (37, 267), (84, 314), (234, 454), (172, 397), (149, 378), (152, 152), (168, 168),
)  # fmt: skip
POINT_COUNT = 5 + 2 * len(AUXILIARY_VERTEX_PAIRS)
MIRRORED_POINT_ORDER = (1, 0, 2, 4, 3, *(5 + (index ^ 1) for index in range(POINT_COUNT - 5)))


def render_depth_map(mesh: NDArray[np.float32]) -> NDArray[np.int8]:
    """Return the depths of the (478, 3) `mesh` in pixels, fading to its rear plane around it."""
    cells = np.indices((DEPTH_MAP_SIZE, DEPTH_MAP_SIZE)).T.reshape(-1, 2)
    distances, indices = KDTree(mesh[:, :2]).query(
        (cells + 0.5) * SOURCE_SIZE / DEPTH_MAP_SIZE, k=[1, 2, 3]
    )
    heights = np.quantile(mesh[:, 2], 0.95) - mesh[indices, 2].mean(axis=1)
    heights *= np.clip(1.2 - np.min(distances, axis=1) / 35, 0, 1)
    depths = (heights.max() / 2 - heights).reshape(DEPTH_MAP_SIZE, DEPTH_MAP_SIZE)
    return np.asarray(depths.round().clip(-127, 127), np.int8)


def pack_training_set(image_directory: Path, labels_path: Path, output_path: Path) -> None:
    """Write gray images, their depths, (n, POINT_COUNT, 2) points and (n, 6, 3) bystanders.

    A bystander is the x, y and half side of a square; unused rows have a half side of 0.
    """
    labels = dict(np.load(labels_path))
    indices = np.flatnonzero(labels["found"])
    encoded_images, scales = [], np.ones(len(indices), np.float32)
    for row, index in enumerate(indices):
        image = read_image(image_directory / labels["paths"][index])
        scales[row] = scale = min(1, SOURCE_SIZE / max(image.shape))
        reduced = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        encoded_images.append(encode_image(np.asarray(reduced, np.uint8), WEBP_QUALITY))
    meshes = labels["meshes"][indices] * scales[:, None, None]
    auxiliary_points = meshes[:, np.ravel(AUXILIARY_VERTEX_PAIRS), :2]
    points = np.concatenate([derive_landmarks(meshes), auxiliary_points], axis=1)
    bystanders = np.zeros((len(indices), MAX_BYSTANDER_COUNT, 3), np.float32)
    for row, index in enumerate(indices):
        boxes = labels["boxes"][labels["box_image_indices"] == index] * scales[row]
        squares = np.column_stack([boxes[:, :2] + boxes[:, 2:4] / 2, boxes[:, 2] / 2])
        distances = np.linalg.norm(squares[:, :2] - points[row, :5].mean(axis=0), axis=1)
        others = squares[distances > 0.6 * squares[:, 2]][:MAX_BYSTANDER_COUNT]
        bystanders[row, : len(others)] = others
    depths = np.stack([render_depth_map(mesh) for mesh in meshes])
    write_pack(output_path, encoded_images, points=points, bystanders=bystanders, depths=depths)


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description="Pack the detector's training set.")
    parser.add_argument("image_directory", type=Path)
    parser.add_argument("labels_path", type=Path)
    parser.add_argument("output_path", type=Path)
    arguments = parser.parse_args()
    pack_training_set(arguments.image_directory, arguments.labels_path, arguments.output_path)


if __name__ == "__main__":
    main()
