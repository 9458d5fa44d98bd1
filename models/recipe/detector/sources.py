"""The source images of training scenes, held on the training device."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from recipe.detector.geometry import fit_poses
from recipe.detector.head_turns import Points, turn_head
from recipe.detector.pack import MIRRORED_POINT_ORDER, POINT_COUNT
from recipe.detector.textures import SOURCE_SIZE, generate_texture
from recipe.packs import Image, decode_image, read_pack

MIPMAP_LEVEL_COUNT = 4
_SHARD_COUNT = 16


@dataclass(frozen=True)
class Sources:
    """Images with a face, at indices below `face_count`, followed by textures.

    Textures repeat the labels of faces, so that rendering treats both alike and its artefacts do
    not reveal the class.
    """

    atlases: Tensor  # (n, 256, 384): the image, with its reduced copies stacked on its right
    points: Tensor  # (n, POINT_COUNT) complex
    centers: Tensor  # (n,) complex
    axes: Tensor  # (n,) complex
    bystanders: Tensor  # (n, 6, 3): x, y, half side
    face_count: int

    def sample_face_indices(self, count: int) -> Tensor:
        """Return `count` random indices of images with a face."""
        return torch.randint(self.face_count, (count,))

    def sample_texture_indices(self, count: int) -> Tensor:
        """Return `count` random indices of textures."""
        return torch.randint(self.face_count, len(self.atlases), (count,))

    def is_on_bystander(self, indices: Tensor, points: Tensor) -> Tensor:
        """Return whether each of the (n, k) `points` lies on a bystander of its image."""
        x, y, half_side = self.bystanders[indices, None].unbind(dim=3)
        offsets = torch.view_as_real(points[..., None] - torch.complex(x, y))
        is_inside = (offsets.abs().amax(dim=3) < half_side).any(dim=2)
        return is_inside & (indices < self.face_count)[:, None]

    def sample_pixels(self, indices: Tensor, points: Tensor, levels: Tensor) -> Tensor:
        """Return intensities in [0, 1] at (n, h, w) `points`, from (n, 1, 1) mipmap `levels`."""
        scales = 0.5 ** levels.floor().clamp(0, MIPMAP_LEVEL_COUNT - 1)
        sides = SOURCE_SIZE * scales
        x = ((points.real + 0.5) * scales).clamp(min=0.5).minimum(sides - 0.5)
        y = ((points.imag + 0.5) * scales).clamp(min=0.5).minimum(sides - 0.5)
        x = x + SOURCE_SIZE * (scales < 1)
        y = y + (SOURCE_SIZE - 2 * sides).clamp(min=0)
        grid = torch.stack([x / (0.75 * SOURCE_SIZE), y / (0.5 * SOURCE_SIZE)], dim=3) - 1
        atlases = self.atlases[indices, None].float()
        return functional.grid_sample(atlases, grid, align_corners=False)[:, 0] / 255


def build_atlas(image: Image) -> Image:
    """Return `image` with its reduced copies stacked on its right."""
    atlas = np.pad(image, ((0, 0), (0, SOURCE_SIZE // 2)))
    for level in range(1, MIPMAP_LEVEL_COUNT):
        side = SOURCE_SIZE >> level
        image = np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
        atlas[SOURCE_SIZE - 2 * side : SOURCE_SIZE - side, SOURCE_SIZE : SOURCE_SIZE + side] = image
    return atlas


def create_variants(
    image: Image, depths: NDArray[np.int8], points: Points, rng: np.random.Generator
) -> Iterator[tuple[Image, Points]]:
    """Yield `image`, its mirror image and two turned copies, with their `points`.

    `points` holds the face's `POINT_COUNT` points, then the bystanders' centers.
    """
    order = [*MIRRORED_POINT_ORDER, *range(POINT_COUNT, len(points))]
    mirrored = (image[:, ::-1], depths[:, ::-1], SOURCE_SIZE - 1 - points[order].conj())
    for index, (pixels, depth_map, positions) in enumerate([(image, depths, points), mirrored]):
        yield np.ascontiguousarray(pixels), positions
        # Turning further in the head's own direction reveals no hidden surface.
        quarter_turns = 0 if positions[2].real > positions[:2].real.mean() else 2
        if index and rng.random() < 0.5:
            quarter_turns = int(rng.choice([1, 3]))
        yield turn_head(pixels, depth_map, positions, quarter_turns, rng.uniform(0.15, 0.65))


def build_shard(pack_path: Path, shard_index: int) -> tuple[Image, Image, Points, NDArray[Any]]:
    """Return one shard's face atlases, texture atlases, points and bystanders' half sides."""
    cv2.setNumThreads(1)
    encoded_images, labels = read_pack(pack_path)
    rows = np.arange(len(encoded_images))[shard_index::_SHARD_COUNT]
    positions = np.concatenate([labels["points"], labels["bystanders"][..., :2]], axis=1)
    rng = np.random.default_rng(shard_index)
    variants: list[tuple[Image, Points]] = []
    for row in rows:
        image = decode_image(encoded_images[row])
        image = np.pad(image, [(0, SOURCE_SIZE - side) for side in image.shape], mode="edge")
        variants += create_variants(image, labels["depths"][row], positions[row] @ (1, 1j), rng)
    faces = [image for image, _ in variants]
    textures = [generate_texture(2 * int(row) + half, faces) for row in rows for half in (0, 1)]
    return (
        np.stack([build_atlas(image) for image in faces]),
        np.stack([build_atlas(image) for image in textures]),
        np.array([points for _, points in variants], np.complex64),
        labels["bystanders"][rows, :, 2].repeat(len(faces) // len(rows), axis=0),
    )


def load_sources(pack_path: Path) -> Sources:
    """Return the faces of `pack_path`, their variants and textures, on the default device."""
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as executor:
        shards = list(executor.map(partial(build_shard, pack_path), range(_SHARD_COUNT)))
    faces, textures, positions, half_sides = (
        torch.cat([torch.tensor(array) for array in arrays]) for arrays in zip(*shards, strict=True)
    )
    rows = torch.cat([torch.arange(len(faces)), torch.arange(len(textures))])
    points, centers = positions[rows, :POINT_COUNT], positions[rows, POINT_COUNT:]
    bystanders = torch.stack([centers.real, centers.imag, half_sides[rows]], dim=2)
    atlases = torch.cat([faces, textures])
    return Sources(atlases, points, *fit_poses(points[:, :5]), bystanders, len(faces))
