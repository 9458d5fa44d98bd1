"""Random tensors on the default device."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def sample_uniform(shape: tuple[int, ...], low: float, high: float) -> Tensor:
    """Return values uniform in [`low`, `high`)."""
    return torch.empty(shape).uniform_(low, high)


def sample_log_uniform(shape: tuple[int, ...], low: float, high: float) -> Tensor:
    """Return values in [`low`, `high`) whose logarithm is uniform."""
    return sample_uniform(shape, math.log(low), math.log(high)).exp()


def sample_flags(shape: tuple[int, ...], probability: float) -> Tensor:
    """Return booleans that are true with `probability`."""
    return torch.rand(shape) < probability


def sample_rows(count: int, fraction: float) -> Tensor:
    """Return a random `fraction` of the indices below `count`, and at least one."""
    return torch.rand(count).argsort()[: max(1, round(count * fraction))]


def sample_offsets(shape: tuple[int, ...]) -> Tensor:
    """Return complex numbers whose parts are standard normal."""
    return torch.complex(torch.randn(shape), torch.randn(shape))


def sample_square_points(shape: tuple[int, ...], low: float, high: float) -> Tensor:
    """Return complex numbers whose parts are uniform in [`low`, `high`)."""
    return torch.complex(sample_uniform(shape, low, high), sample_uniform(shape, low, high))


def sample_rotations(shape: tuple[int, ...], max_degrees: float) -> Tensor:
    """Return unit complex numbers whose argument is uniform within ±`max_degrees`."""
    angles = sample_uniform(shape, -max_degrees, max_degrees).deg2rad()
    return torch.polar(torch.ones(shape), angles)


def sample_smooth_noise(count: int, size: int, knot_count: int) -> Tensor:
    """Return (count, size, size) bilinear interpolations of normal noise on a square of knots."""
    # Two matrix products are much faster on a GPU than interpolating a large batch.
    weights = functional.interpolate(torch.eye(knot_count)[None], size, mode="linear")[0]
    return weights.T @ torch.randn(count, knot_count, knot_count) @ weights
