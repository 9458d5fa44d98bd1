"""Random light on (n, h, w) images with intensities in [0, 1].

`x` and `y` are each pixel's position in face widths from the center of the face box.
"""

import torch
from torch import Tensor

from recipe.sampling import sample_flags, sample_log_uniform, sample_smooth_noise, sample_uniform


def measure_head_radii(x: Tensor, y: Tensor) -> Tensor:
    """Return the elliptical distance from the middle of the head: about 1 on its outline."""
    return torch.hypot(x / 0.55, (y + 0.15) / 0.75)


def relight_images(images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Return `images` with darker skin, infrared light, side light, glare and uneven light."""
    count, size, _ = images.shape
    shape = (count, 1, 1)
    radii = measure_head_radii(x, y)
    # The sets are mostly light-skinned. A power darkens skin while eyes and teeth stay light.
    darkness = torch.sigmoid((1.05 - radii) * 12) * sample_flags(shape, 0.3) * torch.rand(shape)
    images = images.clamp(min=1e-4) ** (1 + darkness * sample_uniform(shape, 0, 1.2))
    images = images * (1 - darkness * sample_uniform(shape, 0.1, 0.7))

    # An infrared lamp beside the lens makes skin pale and even, and fades with distance.
    infrared = images ** sample_uniform(shape, 0.35, 0.7) / (1 + radii**2 * torch.rand(shape))
    images = infrared.where(sample_flags(shape, 0.08), images)

    angles = sample_uniform(shape, -0.45, 0.45) + torch.pi * sample_flags(shape, 0.5)
    angles = angles.where(sample_flags(shape, 0.7), sample_uniform(shape, -torch.pi, torch.pi))
    distances = x * angles.cos() + y * angles.sin() + 0.12 * torch.randn(shape)
    shadows = torch.sigmoid(distances * sample_log_uniform(shape, 4, 35))
    images = images * (1 - shadows * sample_flags(shape, 0.35) * sample_uniform(shape, 0.2, 0.9))

    distances = (x - 0.3 * torch.randn(shape)) ** 2 + (y - 0.3 * torch.randn(shape)) ** 2
    glare = (-distances * sample_log_uniform(shape, 2, 12)).clamp(min=-60).exp()
    images = (images + glare * sample_flags(shape, 0.1) * torch.rand(shape)).clamp(max=1)

    fields = sample_smooth_noise(count, size, knot_count=5)
    return images * (fields * sample_uniform(shape, -0.2, 0.35).clamp(min=0)).exp()
