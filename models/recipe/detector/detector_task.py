"""Training examples and loss of the detector network, which proposes face poses."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from recipe.camera import degrade_images
from recipe.detector.geometry import ANCHOR_WIDTH, DETECTOR_STRIDE, fit_poses, make_grid
from recipe.detector.networks import build_detector_network
from recipe.detector.scenes import Views, render_scenes, sample_skews
from recipe.detector.sources import Sources
from recipe.sampling import (
    sample_flags,
    sample_log_uniform,
    sample_rotations,
    sample_square_points,
)

TILE_SIZE = 80
# Pyramid levels differ by a factor of 3, so this range of face widths overlaps the next level's.
MIN_FACE_WIDTH, MAX_FACE_WIDTH = 12, 54
MAX_POSITIVE_ROLL, MIN_NEGATIVE_ROLL = math.radians(56), math.radians(70)


def normalize_tiles(images: Tensor) -> Tensor:
    """Return the (n, 1, h, w) network input for (n, h, w) `images` in 0 to 255."""
    return torch.log(images[:, None] + 8) - 4.5


class DetectorTask:
    """Tiles with at most one labelled face, and a target for each output cell."""

    def __init__(self, sources: Sources) -> None:
        self.network = build_detector_network()
        self.loss_parameters = nn.ParameterList()
        self._sources = sources

    def generate_examples(self, count: int, progress: float) -> tuple[Tensor, ...]:
        """Return images, and per cell: is positive, is negative, is near, and 4 pose targets."""
        sources, shape = self._sources, (count,)
        is_face = sample_flags(shape, 0.8)
        indices = torch.where(
            is_face, sources.sample_face_indices(count), sources.sample_texture_indices(count)
        )
        widths = torch.where(
            sample_flags(shape, 0.9),
            sample_log_uniform(shape, MIN_FACE_WIDTH, MAX_FACE_WIDTH),
            sample_log_uniform(shape, 80, 220),
        )
        rotations = torch.where(
            sample_flags(shape, 0.45), sample_rotations(shape, 54), sample_rotations(shape, 12)
        )
        is_rotated = is_face & sample_flags(shape, 0.15)
        rotations = torch.where(is_rotated, -sample_rotations(shape, 110), rotations)
        steps = sources.axes[indices] / widths * rotations
        offsets = sample_square_points(shape, -0.5, 0.5) * (TILE_SIZE - 0.4 * widths.clamp(max=54))
        views = Views(
            indices, sources.centers[indices] - offsets * steps, steps, sample_skews(count)
        )
        scenes, _ = render_scenes(sources, views, TILE_SIZE, 1.5)
        images = degrade_images(scenes, max_blur_sigma=1.2, probability=0.55)
        return (normalize_tiles(images), *self._compute_targets(views, is_face))

    def summarize_errors(self) -> str:
        """Return nothing: `recipe.detector.evaluate` measures both networks together."""
        return ""

    def _compute_targets(self, views: Views, is_face: Tensor) -> tuple[Tensor, ...]:
        centers, axes = fit_poses(views.map_to_scene(self._sources.points[views.indices, :5]))
        widths, rolls = axes.abs()[:, None], axes.angle()[:, None]
        cells = make_grid(TILE_SIZE // DETECTOR_STRIDE).flatten() * DETECTOR_STRIDE
        offsets = (centers[:, None] - cells) / DETECTOR_STRIDE
        distances = torch.view_as_real(offsets).abs().amax(dim=2)
        is_target = is_face[:, None] & (widths < 1.1 * MAX_FACE_WIDTH)
        is_target &= rolls.abs() < MAX_POSITIVE_ROLL
        is_ambiguous = is_face[:, None] & (widths < 90) & (rolls.abs() < MIN_NEGATIVE_ROLL)
        is_near = distances < 0.9
        is_on_bystander = self._sources.is_on_bystander(views.indices, views.map_to_source(cells))
        is_negative = ~(is_ambiguous & is_near) & ~is_on_bystander
        poses = torch.broadcast_tensors(
            offsets.real, offsets.imag, (widths / ANCHOR_WIDTH).log(), rolls
        )
        is_positive = is_target & (distances < 0.55)
        return is_positive, is_negative, is_target & is_near, torch.stack(poses, dim=1)

    def compute_losses(self, batch: tuple[Tensor, ...], progress: float) -> dict[str, Tensor]:
        """Return the terms of the loss on a slice of `generate_examples`."""
        images, is_positive, is_negative, is_near, poses = batch
        outputs = self.network(images).flatten(2)
        logits = outputs[:, 0]
        errors = (outputs[:, 1:] - poses).abs()
        # Offsets count in face widths, since the next stage crops in proportion to the face.
        offset_errors = errors[:, :2].sum(dim=1) * 1.5 / poses[:, 2].exp()
        pose_errors = offset_errors + 2 * errors[:, 2] + 1.5 * errors[:, 3]
        pose_weights = is_positive + 0.3 * is_near
        positive_count = is_positive.sum() + 1
        # The focal factor suppresses easy negatives, which are nearly all cells.
        negative_losses = functional.softplus(logits) * logits.sigmoid()
        return {
            "positive": (functional.softplus(-logits) * is_positive).sum() / positive_count,
            "negative": 2 * (negative_losses * is_negative).sum() / positive_count,
            "pose": (pose_errors * pose_weights).sum() / (pose_weights.sum() + 1),
        }
