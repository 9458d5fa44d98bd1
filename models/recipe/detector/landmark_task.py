"""Training examples and loss of the landmark network, which also rejects false proposals."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from recipe.camera import degrade_images
from recipe.detector.detector_task import TILE_SIZE, normalize_tiles
from recipe.detector.geometry import (
    ANCHOR_WIDTH,
    CROP_FACE_WIDTH,
    CROP_SIZE,
    DETECTOR_STRIDE,
    make_grid,
)
from recipe.detector.networks import build_landmark_network
from recipe.detector.scenes import Views, render_scenes, sample_skews
from recipe.detector.sources import Sources
from recipe.layers import Standardization
from recipe.precision import run_network
from recipe.sampling import (
    sample_flags,
    sample_log_uniform,
    sample_offsets,
    sample_rotations,
    sample_square_points,
)

# Of each kind of negative, the hardest 1 in this many crops is trained on.
MINING_RATIO = 3
MIN_NEGATIVE_ROLL = math.radians(58)


def jitter_views(views: Views, strengths: Tensor) -> Views:
    """Return `views` moved, scaled and rotated. A strength of 1 is the error of a poor proposal."""
    count = len(strengths)
    shifts = 0.09 * CROP_FACE_WIDTH * strengths * sample_offsets((count,)) * views.steps
    scales = (0.15 * strengths * torch.randn(count)).exp()
    angles = (0.2 * strengths * torch.randn(count)).clamp(-0.6, 0.6)
    steps = views.steps * torch.polar(scales, angles)
    return Views(views.indices, views.centers + shifts, steps, sample_skews(count))


class LandmarkTask:
    """Roughly aligned faces, and mined crops of textures, surroundings and rotated faces."""

    def __init__(self, sources: Sources, detector_network: nn.Module) -> None:
        self.network = build_landmark_network()
        self.loss_parameters = nn.ParameterList()
        self._sources = sources
        self._detector_network = detector_network
        self._hard_views: dict[Callable[[int], Views], Views] = {}

    def generate_examples(self, count: int, progress: float) -> tuple[Tensor, ...]:
        """Return shuffled crops, whether each is a face, its points, and what of it is hidden."""
        samplers = (self._sample_textures, self._sample_surroundings, self._sample_rotated_faces)
        negatives = [
            self._mine_negatives(sampler, count // divisor)
            for sampler, divisor in zip(samplers, (5, 8, 16), strict=True)
        ]
        face_count = count - sum(len(crops) for crops in negatives)
        # Small jitter matches the second pass, which starts from the first one's landmarks.
        strengths = torch.where(sample_flags((face_count,), 0.5), 0.25, 1.0)
        views = jitter_views(self._sample_faces(face_count), strengths)
        points = views.map_to_scene(self._sources.points[views.indices]) / CROP_FACE_WIDTH
        points = functional.pad(torch.view_as_real(points), (0, 0, 0, 0, 0, count - face_count))
        faces, hidden_fractions = self._render_crops(views)
        hidden_fractions = functional.pad(hidden_fractions, (0, 0, 0, count - face_count))
        crops = torch.cat([faces, *negatives])
        order = torch.randperm(count)
        return crops[order], order < face_count, points[order], hidden_fractions[order]

    def compute_losses(self, batch: tuple[Tensor, ...], progress: float) -> dict[str, Tensor]:
        """Return the terms of the loss on a slice of `generate_examples`."""
        crops, is_face, points, hidden_fractions = batch
        # The last layer stays in float32: bfloat16 would round a landmark by up to 0.1 pixel.
        outputs = self.network[-1](run_network(self.network[:-1], crops))
        logits, landmarks, log_errors, occlusion_logits, auxiliary = outputs.split(
            [1, 10, 1, 2, 2 * (points.shape[1] - 5)], dim=1
        )
        errors = (torch.cat([landmarks, auxiliary], dim=1).view_as(points) - points).norm(dim=2)
        landmark_errors, log_errors = errors[:, :5].mean(dim=1), log_errors[:, 0]
        # The negative log likelihood of an exponential distribution: its optimum is the mean error.
        error_losses = log_errors + landmark_errors.detach() * (-log_errors).clamp(max=7).exp()
        occlusion_losses = functional.binary_cross_entropy_with_logits(
            occlusion_logits, (hidden_fractions * 4 - 1.4).clamp(0, 1), reduction="none"
        )
        # Negatives weigh more, since an image holds many proposals and a false face is costly.
        class_loss = functional.binary_cross_entropy_with_logits(
            logits[:, 0], is_face.float(), weight=torch.where(is_face, 1.0, 3.0)
        )
        weights = is_face / (is_face.sum() + 1)
        return {
            "class": 3 * class_loss,
            "landmarks": 30 * weights @ landmark_errors,
            "auxiliary": 8 * weights @ errors[:, 5:].mean(dim=1),
            "error": 0.3 * weights @ error_losses,
            "occlusion": weights @ occlusion_losses.mean(dim=1),
        }

    def summarize_errors(self) -> str:
        """Return nothing: `recipe.detector.evaluate` measures both networks together."""
        return ""

    def _render_crops(self, views: Views) -> tuple[Tensor, Tensor]:
        scenes, hidden_fractions = render_scenes(self._sources, views, CROP_SIZE, 2.2)
        crops = degrade_images(scenes, max_blur_sigma=2.3, probability=0.5)[:, None]
        return Standardization()(crops), hidden_fractions

    def _sample_faces(self, count: int) -> Views:
        sources = self._sources
        indices = sources.sample_face_indices(count)
        steps = sources.axes[indices] / CROP_FACE_WIDTH
        return Views(indices, sources.centers[indices], steps, sample_skews(count))

    def _sample_rotated_faces(self, count: int) -> Views:
        views = self._sample_faces(count)
        steps = -views.steps * sample_rotations((count,), 120)
        rotated_views = Views(views.indices, views.centers, steps, views.skews)
        return jitter_views(rotated_views, 3 * torch.rand(count))

    def _sample_textures(self, count: int) -> Views:
        return self._propose_false_faces(self._sources.sample_texture_indices(count), 1)

    def _sample_surroundings(self, count: int) -> Views:
        rotations = torch.tensor([1, 1, 1, -1, -1, -1, 1j, -1j])[torch.randint(8, (count,))]
        return self._propose_false_faces(self._sources.sample_face_indices(count), rotations)

    def _propose_false_faces(self, indices: Tensor, rotations: Tensor | int) -> Views:
        """Return the detector network's strongest false proposal in a random tile of each image."""
        count = len(indices)
        steps = sample_log_uniform((count,), 0.8, 4) * sample_rotations((count,), 20) * rotations
        centers = sample_square_points((count,), 50, 206)
        tiles = Views(indices, centers, steps, torch.zeros_like(steps))
        points = tiles.map_to_source(make_grid(TILE_SIZE).flatten()).view(count, TILE_SIZE, -1)
        images = self._sources.sample_pixels(
            indices, points, steps.abs().log2().view(-1, 1, 1) + 0.3
        )
        outputs = self._detector_network(normalize_tiles(255 * images))
        logits, x, y, log_widths, rolls = outputs.flatten(2).unbind(dim=1)
        cells = make_grid(TILE_SIZE // DETECTOR_STRIDE).flatten()
        axes = torch.polar(ANCHOR_WIDTH * log_widths.exp(), rolls) * steps[:, None]
        proposals = Views(
            indices.repeat_interleave(len(cells)),
            tiles.map_to_source((cells + torch.complex(x, y)) * DETECTOR_STRIDE).flatten(),
            axes.flatten() / CROP_FACE_WIDTH,
            sample_skews(logits.numel()),
        )
        logits = logits.masked_fill(self._could_show_face(proposals).view(count, -1), -math.inf)
        return proposals.select_rows(torch.arange(count) * len(cells) + logits.argmax(dim=1))

    def _could_show_face(self, views: Views) -> Tensor:
        sources, indices = self._sources, views.indices
        ratios = views.steps * CROP_FACE_WIDTH / sources.axes[indices]
        distances = ((views.centers - sources.centers[indices]) / sources.axes[indices]).abs()
        shows_subject = (indices < sources.face_count) & (ratios.abs() > 0.55)
        shows_subject &= distances < 0.45 * ratios.abs().clamp(min=1)
        shows_subject &= ratios.angle().abs() < MIN_NEGATIVE_ROLL
        return shows_subject | sources.is_on_bystander(indices, views.centers[:, None])[:, 0]

    @torch.no_grad()
    def _mine_negatives(self, sampler: Callable[[int], Views], count: int) -> Tensor:
        """Return the `count` most face-like crops, among new views and the last call's hardest."""
        views = sampler(count * MINING_RATIO)
        if previous := self._hard_views.get(sampler):
            moved = jitter_views(previous, torch.full((count,), 0.3))
            # Expiry keeps an unlabelled face from staying among the negatives.
            is_retained = sample_flags((count,), 0.85)
            for name in ("indices", "centers", "steps"):
                field = getattr(views, name)
                field[:count] = torch.where(is_retained, getattr(moved, name), field[:count])
        crops, _ = self._render_crops(views)
        self.network.eval()
        logits = run_network(self.network, crops)[:, 0]
        logits = logits.masked_fill(self._could_show_face(views), -math.inf)
        self.network.train()
        hardest = logits.topk(count).indices
        self._hard_views[sampler] = views.select_rows(hardest)
        return crops[hardest]
