"""The embedding network: a ResNet on gray pixels."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_linear_bn_eval

from recipe.embedding.layout import INPUT_SIZE
from recipe.layers import Standardization, build_block, build_double_block

EMBEDDING_SIZE = 128
# Each stage halves the resolution, and has a width and a number of residual blocks.
STAGES = ((32, 0), (48, 1), (96, 2), (160, 1))


def build_network() -> nn.Sequential:
    """Map (n, 1, 64, 64) images of 0 to 255 to (n, 129): an embedding and a quality logit."""
    layers, channel_count = [Standardization()], 1
    for width, block_count in STAGES:
        layers.append(build_block(channel_count, width, stride=2))
        layers += [build_double_block(width) for _ in range(block_count)]
        channel_count = width
    feature_count = channel_count * (INPUT_SIZE >> len(STAGES)) ** 2
    return nn.Sequential(
        *layers,
        nn.Flatten(),
        nn.Linear(feature_count, EMBEDDING_SIZE + 1),
        nn.BatchNorm1d(EMBEDDING_SIZE + 1, momentum=0.02),
    )


@torch.no_grad()
def build_inference_network(network: nn.Sequential, centers: Tensor) -> nn.Sequential:
    """Return a copy that ends in one linear layer, without the direction that `centers` use least.

    Training sends unrecognizable faces in that direction, where they would match each other.
    """
    *layers, linear, normalization = copy.deepcopy(network).eval()
    head = fuse_linear_bn_eval(linear, normalization)
    direction = torch.linalg.eigh(functional.normalize(centers).T.cov()).eigenvectors[:, 0]
    projector = torch.eye(EMBEDDING_SIZE) - direction.outer(direction)
    for parameter in head.parameters():
        parameter[:EMBEDDING_SIZE] = projector @ parameter[:EMBEDDING_SIZE]
    return nn.Sequential(*layers, head)


def split_outputs(outputs: Tensor) -> tuple[Tensor, Tensor]:
    """Return the (n, 128) unit embeddings and the (n,) qualities in (0, 1)."""
    return functional.normalize(outputs[:, :EMBEDDING_SIZE]), outputs[:, EMBEDDING_SIZE].sigmoid()
