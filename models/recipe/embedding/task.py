"""Training examples and loss of an embedding network."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from recipe.embedding.augmentation import render_inputs
from recipe.embedding.dataset import FaceSet
from recipe.embedding.evaluation import summarize_errors
from recipe.embedding.network import EMBEDDING_SIZE, split_outputs
from recipe.sampling import sample_flags
from recipe.training import is_on_gpu

SCALE = 32
MARGIN = 0.3
MARGIN_RAMP_FRACTION = 0.15
IMPOSTOR_SCALE, IMPOSTOR_THRESHOLD = 24, 0.35
DISTILLATION_WEIGHT = 40
QUALITY_WEIGHT = 20


@dataclass(frozen=True)
class LossOptions:
    impostor_weight: float = 1.0
    look_alike_fraction: float = 0.25
    blended_fraction: float = 0.5
    """Only a teacher can label a blend, so without one there are none."""


class EmbeddingTask:
    """CosFace, a penalty on similar impostors and, with a `teacher`, distillation.

    The teacher sees each image before it is degraded, so the network learns to ignore that.
    """

    def __init__(
        self,
        network: nn.Sequential,
        teacher: nn.Sequential | None,
        face_sets: tuple[FaceSet, FaceSet],
        options: LossOptions,
    ) -> None:
        self.network, self._teacher, self._options = network, teacher, options
        self._training, self._held_out = face_sets
        self._centers = nn.Parameter(torch.randn(self._training.person_count, EMBEDDING_SIZE) * 0.1)
        self.loss_parameters = nn.ParameterList([self._centers])
        self._render_inputs = torch.compile(render_inputs, disable=not is_on_gpu())
        self._compute_terms = torch.compile(self._compute_loss_terms, disable=not is_on_gpu())

    @torch.no_grad()
    def generate_examples(self, count: int) -> tuple[Tensor, ...]:
        """Return clean and degraded inputs, their labels, and whether each is a blend."""
        options = self._options
        rows = self._training.sample_rows(count, self._centers, options.look_alike_fraction)
        is_blended = sample_flags(
            (count,), options.blended_fraction if self._teacher is not None else 0
        )
        inputs = self._render_inputs(self._training.images[rows], is_blended)
        return *inputs, self._training.labels[rows], is_blended

    def compute_losses(self, batch: tuple[Tensor, ...], progress: float) -> dict[str, Tensor]:
        """Return the terms of the loss on a slice of `generate_examples`."""
        margin = torch.full((), MARGIN * min(1, progress / MARGIN_RAMP_FRACTION))
        return self._compute_terms(*batch, margin)

    def summarize_errors(self) -> str:
        """Return the error rates on the held-out people."""
        summary = summarize_errors(self.network.eval(), self._held_out)
        self.network.train()
        return summary

    def _compute_loss_terms(
        self, clean: Tensor, degraded: Tensor, labels: Tensor, is_blended: Tensor, margin: Tensor
    ) -> dict[str, Tensor]:
        embeddings, qualities = _embed_images(self.network, degraded)
        weights = ~is_blended / (~is_blended).sum().clamp(min=1)
        cosines = embeddings @ functional.normalize(self._centers).T
        is_own = labels[:, None] == torch.arange(len(self._centers), device=labels.device)
        logits = SCALE * (cosines - margin * is_own)
        own_cosines = (cosines * is_own).sum(dim=1).detach()
        # The centers never meet two degraded images together. Pairs within the batch do.
        is_impostor = (labels[:, None] != labels) & ~is_blended
        excesses = (IMPOSTOR_SCALE * (embeddings @ embeddings.T - IMPOSTOR_THRESHOLD)).exp()
        terms = {
            "cosface": functional.cross_entropy(logits, labels, reduction="none"),
            "impostor": self._options.impostor_weight * (excesses * is_impostor).sum(dim=1).log1p(),
            "quality": QUALITY_WEIGHT * (qualities - own_cosines).square(),
        }
        losses = {name: (term * weights).sum() for name, term in terms.items()}
        if self._teacher is not None:
            with torch.no_grad():
                targets, _ = _embed_images(self._teacher, clean)
            losses["teacher"] = DISTILLATION_WEIGHT * (1 - (embeddings * targets).sum(dim=1).mean())
        return losses


def _embed_images(network: nn.Sequential, images: Tensor) -> tuple[Tensor, Tensor]:
    with torch.autocast("cuda", torch.bfloat16, enabled=images.is_cuda):
        return split_outputs(network(images))
