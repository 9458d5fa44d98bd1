"""Training examples and loss of the embedding network."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from recipe.embedding.augmentation import render_inputs
from recipe.embedding.dataset import FaceSet
from recipe.embedding.evaluation import summarize_errors
from recipe.embedding.network import (
    EMBEDDING_SIZE,
    build_inference_network,
    build_network,
    split_outputs,
)
from recipe.precision import run_network

INITIAL_SCALE = 10
# The limit of the learned scale falls during the ramp: a high scale would cancel the margin.
INITIAL_MAX_SCALE, FINAL_MAX_SCALE = 64, 28
# In logits: as a cosine, the margin would pull the learned scale down.
MARGIN = 7
MARGIN_RAMP_END = 0.7
QUALITY_WEIGHT = 5
# Degradations halve the speed of early learning, so their share rises until this progress.
RAMP_END = 0.4
# Until then, the centers do not tell which people look alike.
LOOK_ALIKE_START = 0.5
LOOK_ALIKE_FRACTION = 0.25


class EmbeddingTask:
    """CosFace with a learned scale, and a quality that predicts the cosine to the own center.

    Under a fixed scale that is too high for the network, the centers lower it themselves: they
    move into dimensions that the embedding then cannot use.
    """

    def __init__(self, training_faces: FaceSet, held_out_faces: FaceSet) -> None:
        self.network = build_network()
        self._training, self._held_out = training_faces, held_out_faces
        person_count = training_faces.person_count
        self._centers = nn.Parameter(0.03 * torch.randn(person_count, EMBEDDING_SIZE))
        self._log_scale = nn.Parameter(torch.tensor(math.log(INITIAL_SCALE)))
        self.loss_parameters = nn.ParameterList([self._centers, self._log_scale])

    @torch.no_grad()
    def generate_examples(self, count: int, progress: float) -> tuple[Tensor, ...]:
        """Return inputs and their labels."""
        look_alike_fraction = LOOK_ALIKE_FRACTION * (progress >= LOOK_ALIKE_START)
        rows = self._training.sample_rows(count, self._centers, look_alike_fraction)
        inputs = render_inputs(self._training.images[rows], min(1, progress / RAMP_END))
        return inputs, self._training.labels[rows]

    def compute_losses(self, batch: tuple[Tensor, ...], progress: float) -> dict[str, Tensor]:
        """Return the terms of the loss on a slice of `generate_examples`."""
        images, labels = batch
        embeddings, qualities = split_outputs(run_network(self.network, images))
        ramp = min(1, progress / RAMP_END)
        max_scale = INITIAL_MAX_SCALE + ramp * (FINAL_MAX_SCALE - INITIAL_MAX_SCALE)
        with torch.no_grad():
            self._log_scale.clamp_(max=math.log(max_scale))
        centers = functional.normalize(self._centers)
        logits = (self._log_scale.exp() * embeddings) @ centers.T
        logits[torch.arange(len(labels)), labels] -= MARGIN * min(1, progress / MARGIN_RAMP_END)
        own_cosines = (embeddings * centers[labels]).sum(dim=1).detach()
        return {
            "cosface": functional.cross_entropy(logits, labels),
            "quality": QUALITY_WEIGHT * functional.mse_loss(qualities, own_cosines),
        }

    def summarize_errors(self) -> str:
        """Return the scale, and the error rates on the held-out people."""
        network = build_inference_network(self.network, self._centers)
        summary = summarize_errors(network, self._held_out)
        return f"scale={self._log_scale.exp():.1f} {summary}"
