"""Rendering of source images under random framing, background, light and occlusion."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from recipe.detector.geometry import make_grid
from recipe.detector.sources import Sources
from recipe.detector.textures import SOURCE_SIZE
from recipe.lighting import measure_head_radii, relight_images
from recipe.occlusion import draw_occlusions
from recipe.sampling import (
    sample_flags,
    sample_log_uniform,
    sample_rotations,
    sample_square_points,
    sample_uniform,
)

OCCLUSION_PROBABILITY = 0.18


@dataclass(frozen=True)
class Views:
    """Affine maps from a point u, relative to a scene's center, to a source image.

    The source point is `centers + steps * (u + skews * conj(u))`. Each field has shape (n,).
    """

    indices: Tensor
    centers: Tensor
    steps: Tensor
    skews: Tensor

    def select_rows(self, rows: Tensor) -> Views:
        """Return the views at the indices `rows`."""
        return Views(self.indices[rows], self.centers[rows], self.steps[rows], self.skews[rows])

    def map_to_source(self, points: Tensor) -> Tensor:
        """Return the (n, k) source positions of (k,) or (n, k) scene `points`."""
        skewed = points + self.skews[:, None] * points.conj()
        return self.centers[:, None] + self.steps[:, None] * skewed

    def map_to_scene(self, points: Tensor) -> Tensor:
        """Return the (n, k) scene positions of (n, k) source `points`."""
        skewed = (points - self.centers[:, None]) / self.steps[:, None]
        skews = self.skews[:, None]
        return (skewed - skews * skewed.conj()) / (1 - skews.abs().square())


def sample_skews(count: int) -> Tensor:
    """Return random `Views.skews`, which vary the face's aspect ratio and shear."""
    return torch.complex(0.035 * torch.randn(count), 0.02 * torch.randn(count))


def _clamp_to_frames(face_points: Tensor) -> Tensor:
    """Simulate image borders near the face, past which the detector replicates pixels."""
    shape = (len(face_points), 1, 1)
    rotations = sample_rotations(shape, 25) * sample_rotations(shape, 10)
    rotations = torch.where(sample_flags(shape, 0.5), rotations, sample_rotations(shape, 4))
    is_tight = sample_flags(shape, 0.25)
    left, right, top, bottom = (
        torch.where(is_tight | sample_flags(shape, 0.06), sample_log_uniform(shape, low, 0.8), 99)
        for low in (0.3, 0.3, 0.42, 0.25)
    )
    rotated = face_points * rotations
    clamped = torch.complex(rotated.real.clamp(-left, right), rotated.imag.clamp(-top, bottom))
    return clamped / rotations


def _render_backgrounds(sources: Sources, face_points: Tensor, face_widths: Tensor) -> Tensor:
    """Return textures, some nearly flat, behind faces that are `face_widths` scene pixels wide."""
    shape = face_widths.shape
    steps = sample_log_uniform(shape, 0.8, 5)
    points = face_points * face_widths * steps * sample_rotations(shape, 20)
    points = torch.view_as_real(points + sample_square_points(shape, 0, 2 * SOURCE_SIZE))
    reflected = torch.view_as_complex((points % (2 * SOURCE_SIZE) - SOURCE_SIZE).abs())
    indices = sources.sample_texture_indices(len(face_points))
    textures = sources.sample_pixels(indices, reflected, steps.log2() + 0.4)
    contrasts = sample_uniform(shape, -0.3, 2).clamp(0, 1)
    return textures * contrasts + sample_uniform(shape, -0.1, 1.1).clamp(0, 1) * (1 - contrasts)


def render_scenes(
    sources: Sources, views: Views, size: int, max_upsampling: float
) -> tuple[Tensor, Tensor]:
    """Return (n, size, size) scenes, and the (n, 2) hidden fractions of their eyes and mouths.

    Some scenes have up to `max_upsampling` times less detail.
    """
    count = len(views.indices)
    shape = (count, 1, 1)
    centers, axes = sources.centers[views.indices], sources.axes[views.indices]
    centers, axes, steps = centers.view(shape), axes.view(shape), views.steps.abs().view(shape)
    points = views.map_to_source(make_grid(size).flatten()).view(count, size, size)
    unclamped_points = (points - centers) / axes
    face_points = _clamp_to_frames(unclamped_points)
    points = face_points * axes + centers

    upsampling = sample_log_uniform(shape, 1, max_upsampling) ** sample_flags(shape, 0.25)
    levels = (steps * upsampling).log2() + sample_uniform(shape, 0, 0.7)
    images = sources.sample_pixels(views.indices, points, levels)

    is_outside_source = (torch.view_as_real(points) - SOURCE_SIZE / 2).abs().amax(dim=3) > 125
    is_outside_frame = (unclamped_points - face_points).abs() > 0.01
    is_replaced = is_outside_source & sample_flags(shape, 0.8)
    is_replaced |= is_outside_frame & sample_flags(shape, 0.25)
    x, y = face_points.real.contiguous(), face_points.imag.contiguous()
    cutouts = measure_head_radii(x, y) - sample_uniform(shape, 1, 1.5)
    opacities = (torch.sigmoid(cutouts * 25) * sample_flags(shape, 0.3)).maximum(is_replaced)
    backgrounds = _render_backgrounds(sources, face_points, axes.abs() / steps)
    landmarks = torch.view_as_real((sources.points[views.indices, :5] - centers[:, 0]) / axes[:, 0])
    images, hidden_fractions = draw_occlusions(
        images, x, y, landmarks, backgrounds, OCCLUSION_PROBABILITY
    )
    return relight_images(images.lerp(backgrounds, opacities), x, y), hidden_fractions
