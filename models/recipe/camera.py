"""Random camera degradations of (n, size, size) images with intensities in [0, 1]."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from recipe.sampling import (
    sample_flags,
    sample_log_uniform,
    sample_smooth_noise,
    sample_uniform,
)


def blur_images(images: Tensor, sigmas: Tensor) -> Tensor:
    """Return `images` under Gaussian blurs with (n, 2) vertical and horizontal `sigmas`."""
    positions = torch.arange(images.shape[1])
    squared_distances = (positions[:, None] - positions).square()
    kernels = torch.softmax(-squared_distances / (2 * sigmas[..., None, None] ** 2), dim=3)
    return kernels[:, 0] @ images @ kernels[:, 1].mT


def quantize_blocks(images: Tensor, steps: Tensor) -> Tensor:
    """Return `images` with JPEG's artefacts: 8×8 DCT coefficients quantised by `steps`."""
    frequencies = torch.arange(8.0)
    basis = torch.cos(math.pi / 8 * frequencies[:, None] * (frequencies + 0.5))
    block_count = images.shape[1] // 8
    transform = torch.block_diag(*[functional.normalize(basis, dim=1)] * block_count)
    table = steps * (1 + 0.5 * (frequencies[:, None] + frequencies)).tile(block_count, block_count)
    coefficients = (transform @ images @ transform.T / table).round() * table
    return transform.T @ coefficients @ transform


def degrade_images(images: Tensor, max_blur_sigma: float, probability: float) -> Tensor:
    """Return `images` in 0 to 255, each with `probability` changed in tone, blur and noise."""
    count, size, _ = images.shape
    shape = (count, 1, 1)
    originals = images
    images = images.clamp(min=1e-4) ** (torch.randn(shape) * 0.3).exp()
    haze = sample_flags(shape, 0.2) * sample_uniform(shape, 0, 0.7)
    images = images * (1 - haze) + haze * sample_uniform(shape, 0.2, 0.9)

    sigmas = sample_flags((count, 1), 0.35) * sample_uniform((count, 1), 0, max_blur_sigma)
    # Unequal sigmas stand for motion blur.
    images = blur_images(images, 0.1 + sigmas * sample_uniform((count, 2), 0.1, 1.5).clamp(max=1))

    gains = torch.where(
        sample_flags(shape, 0.25),
        sample_log_uniform(shape, 0.1, 0.7),
        sample_log_uniform(shape, 0.7, 1.5),
    )
    gains = torch.where(sample_flags(shape, 0.05), sample_uniform(shape, 1.5, 2.6), gains)
    images = (images * gains).clamp(max=1)
    # Noise above the contrast of the subject would leave positives that show no face.
    middle = slice(size // 4, -size // 4)
    contrasts = images[:, middle, middle].std(dim=(1, 2), keepdim=True) + 0.003
    noise_levels = (sample_log_uniform(shape, 0.003, 0.15) * gains**0.7).minimum(0.6 * contrasts)
    coarse_noise = sample_smooth_noise(count, size, knot_count=size // 2)
    noise = torch.where(sample_flags(shape, 0.7), torch.randn_like(images), coarse_noise)
    images = images + noise * (noise_levels * sample_flags(shape, 0.6))
    steps = (gains * sample_log_uniform(shape, 0.01, 0.25)).minimum(1.3 * contrasts)
    compressed = quantize_blocks(images, steps)
    images = torch.where(sample_flags(shape, 0.2), compressed, images)
    images = torch.where(sample_flags(shape, probability), images, originals)
    return (images * 255).round().clamp(0, 255)
