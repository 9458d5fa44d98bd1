"""Random masks, glasses, hats, hands and patches on (n, h, w) images with intensities in [0, 1].

`x` and `y` are each pixel's position in face widths from the center of the face box, and the
(n, 5, 2) `landmarks` are in the same units.
"""

import torch
from torch import Tensor

from recipe.sampling import (
    sample_flags,
    sample_log_uniform,
    sample_rows,
    sample_smooth_noise,
    sample_uniform,
)

type Layer = tuple[Tensor, Tensor]  # intensities and opacities


def _soften_edge(distances: Tensor) -> Tensor:
    """Return the opacity at signed `distances` inside an outline."""
    return (distances * 50 + 0.5).clamp(0, 1)


def _sample_coordinates(x: Tensor, y: Tensor, max_angle: float) -> tuple[Tensor, Tensor]:
    angles = sample_uniform((len(x), 1, 1), -max_angle, max_angle)
    return x * angles.cos() + y * angles.sin(), y * angles.cos() - x * angles.sin()


def _render_mask(x: Tensor, y: Tensor, nose: Tensor, textures: Tensor, folds: Tensor) -> Layer:
    shape = (len(x), 1, 1)
    across, down = _sample_coordinates(x - nose[:, 0], y + 0.01 * folds, 0.08)
    # One mask in eight is worn below the nose.
    top = nose[:, 1] + sample_uniform(shape, -0.25, -0.04) + 0.2 * sample_flags(shape, 0.12)
    top = top + sample_uniform(shape, 0, 0.15) * (across.abs() * 3.5).clamp(max=1) ** 1.3
    half_width = sample_uniform(shape, 0.4, 0.62)
    # The outline follows the head, which turns opposite to the nose.
    sideways = (x + 0.7 * nose[:, 0]).abs() / half_width
    bottom = sample_uniform(shape, 0.45, 0.8) * (1 - sideways**3).clamp(min=0).sqrt()
    depths = (down - top).minimum(bottom + 0.03 - down).minimum((1 - sideways) * half_width)
    straps = _soften_edge(0.008 - (down - top + 0.9 * half_width * (sideways - 1)).abs())
    opacities = _soften_edge(depths).maximum(straps * (sideways > 1) * (sideways < 1.3))
    phases = (down + sample_uniform(shape, -0.3, 0.6) * across**2) * sample_uniform(shape, 35, 75)
    shading = phases.sin() * sample_uniform(shape, -0.12, 0.12).relu()
    shading = shading + folds * sample_uniform(shape, 0, 0.12)
    shading = shading + across * sample_uniform(shape, -0.5, 0.5)
    # A seam down the middle divides the mask into two planes.
    seam = (across * 60).tanh() + torch.randn(shape) * (-((across * 60) ** 2).clamp(max=60)).exp()
    shading = shading + seam * sample_flags(shape, 0.4) * sample_uniform(shape, -0.3, 0.3)
    shading = shading - (across**2 + (down - 0.05) ** 2) * sample_uniform(shape, -0.3, 1.3).relu()
    patterns = sample_flags(shape, 0.25) * torch.rand(shape)
    colors = sample_uniform(shape, -0.15, 1.05).clamp(min=0.06)
    intensities = (colors * shading.exp()).lerp(textures, patterns)
    hems = _soften_edge(sample_uniform(shape, 0.01, 0.05) - depths) * sample_flags(shape, 0.3)
    ink = _render_print(across, down, textures, folds).maximum(hems)
    return intensities.lerp((colors < 0.5).float(), ink * sample_uniform(shape, 0.5, 1)), opacities


def _render_print(across: Tensor, down: Tensor, textures: Tensor, folds: Tensor) -> Tensor:
    """Return the opacity of a mask's lettering, emblem and stripes."""
    shape = (len(across), 1, 1)
    is_lettered = sample_flags(shape, 0.25) & (across.abs() < sample_uniform(shape, 0.1, 0.45))
    is_lettered &= (down - sample_uniform(shape, 0, 0.3)).abs() < sample_uniform(shape, 0.04, 0.14)
    strokes = (across * sample_uniform(shape, 40, 90) + 4 * folds).sin().relu() * is_lettered
    radii = torch.hypot(across - 0.15 * torch.randn(shape), down - sample_uniform(shape, 0.05, 0.3))
    emblems = _soften_edge(sample_log_uniform(shape, 0.05, 0.4) - radii) * sample_flags(shape, 0.25)
    emblems = emblems * (2 * (3 * folds + 9 * textures).sin() + 0.5).clamp(0, 1)
    phases = _sample_coordinates(across, down, 1.6)[0] * sample_uniform(shape, 12, 50)
    stripes = (6 * (phases + 0.2 * folds).sin() - 4).clamp(0, 1) * sample_flags(shape, 0.1)
    return strokes.maximum(emblems).maximum(stripes)


def _render_hat(x: Tensor, y: Tensor, eyes: Tensor, textures: Tensor, folds: Tensor) -> Layer:
    shape = (len(x), 1, 1)
    across, down = _sample_coordinates(x, y - eyes[:, :, 1].mean(dim=1), 0.15)
    brim = sample_uniform(shape, -0.25, -0.03) + across**2 * sample_uniform(shape, -0.2, 0.6)
    radii = torch.hypot(across / sample_uniform(shape, 0.55, 0.75), (down + 0.15) / 0.6)
    colors = sample_uniform(shape, -0.1, 1).clamp(min=0.05) * (1 + 0.08 * folds)
    intensities = colors.lerp(textures, sample_flags(shape, 0.3) * torch.rand(shape))
    return intensities, _soften_edge((brim - down).minimum((1 - radii) * 0.6))


def _render_glasses(x: Tensor, y: Tensor, eyes: Tensor, textures: Tensor, is_dark: Tensor) -> Layer:
    shape = (len(x), 1, 1)
    middle, span = eyes.mean(dim=1), (eyes[:, 1, 0] - eyes[:, 0, 0]).clamp(min=0.15)
    across, down = _sample_coordinates(x - middle[:, 0], y - middle[:, 1], 0.05)
    across = (across / span + 0.03 * torch.randn(shape)).abs()
    half_height = sample_uniform(shape, 0.08, 0.15) + 0.04 * is_dark
    lens_y = (down - sample_uniform(shape, 0, 0.06)) / half_height
    lens_x = (across - 0.55) / sample_uniform(shape, 0.38, 0.5)
    lens_x = lens_x * (1 + lens_y.clamp(-1, 1) * sample_uniform(shape, 0, 0.2))
    exponent = sample_uniform(shape, 2, 4.5)
    radii = (lens_x.abs() ** exponent + lens_y.abs() ** exponent) ** (1 / exponent)
    # The bridge and the temples are one horizontal bar outside the lenses.
    bar_distances = (lens_y + 0.45).abs() + 9 * ((radii < 1) | (across > 1.2))
    distances = (radii - 1).abs().minimum(bar_distances) * half_height
    frames = _soften_edge(sample_log_uniform(shape, 0.003, 0.025) - distances)
    reflections = sample_uniform(shape, -0.6, 0.9).relu() ** 2
    lenses = (sample_uniform(shape, 0, 0.15) + reflections * textures).where(is_dark, textures)
    tints = sample_uniform(shape, 0.65, 1.25).where(is_dark, sample_uniform(shape, -0.2, 0.25))
    tints = (tints - is_dark * sample_uniform(shape, -0.2, 0.2).relu() * lens_y).clamp(0, 1)
    opacities = frames.maximum(tints * _soften_edge((1 - radii) * half_height))
    return lenses.lerp(torch.rand(shape) ** 4, frames), opacities


def _render_hand(x: Tensor, y: Tensor, skin: Tensor, textures: Tensor, folds: Tensor) -> Layer:
    """Return a hand with the intensity `skin`, or an ellipse of `textures` such as hair."""
    shape = (len(x), 1, 1)
    along, across = _sample_coordinates(
        x - sample_uniform(shape, -0.4, 0.4), y - sample_uniform(shape, -0.55, 0.5), 3.2
    )
    is_hand = sample_flags(shape, 0.5)
    half_width = sample_uniform(shape, 0.1, 0.3)
    fingers = (across * sample_uniform(shape, 20, 30) + 0.3 * folds).cos().abs() ** 0.4
    along = (along.relu() + 0.1 * (1 - fingers)).where(is_hand, along)
    radii = torch.hypot(along / sample_uniform(shape, 0.15, 0.5), across / half_width)
    hands = skin * sample_uniform(shape, 0.8, 1.4) * (0.55 + 0.45 * fingers + 0.06 * folds)
    return hands.where(is_hand, textures), _soften_edge((1 - radii) * half_width)


def draw_occlusions(
    images: Tensor, x: Tensor, y: Tensor, landmarks: Tensor, textures: Tensor, probability: float
) -> tuple[Tensor, Tensor]:
    """Return the occluded images, and the (n, 2) hidden fractions of the eyes and of the mouth.

    Each kind of occlusion appears with its share of `probability`.
    """
    images, hidden = images.clone(), torch.zeros(len(images), 5)
    # Each kind is rendered for its own rows only: on a CPU, rendering is the main cost.
    for kind, share in (("mask", 1.5), ("glasses", 2), ("hat", 1), ("hand", 1)):
        rows = sample_rows(len(images), share * probability)
        points, positions = landmarks[rows, :, :, None, None], (x[rows], y[rows])
        distances = (x[rows, None] - points[:, :, 0]) ** 2 + (y[rows, None] - points[:, :, 1]) ** 2
        windows = (-120 * distances).clamp(min=-60).exp()
        windows = windows / (windows.sum(dim=(2, 3), keepdim=True) + 1e-6)
        folds = sample_smooth_noise(len(rows), images.shape[1], knot_count=12)
        if kind == "mask":
            layer = _render_mask(*positions, points[:, 2], textures[rows], folds)
        elif kind == "glasses":
            is_dark = sample_flags((len(rows), 1, 1), 0.5)
            layer = _render_glasses(*positions, points[:, :2], textures[rows], is_dark)
        elif kind == "hat":
            layer = _render_hat(*positions, points[:, :2], textures[rows], folds)
        else:
            skin = (images[rows] * windows[:, 2]).sum(dim=(1, 2), keepdim=True)
            layer = _render_hand(*positions, skin, textures[rows], folds)
        images[rows] = images[rows].lerp(*layer)
        hidden[rows] += (1 - hidden[rows]) * (layer[1][:, None] * windows).sum(dim=(2, 3))
    return images, torch.stack([hidden[:, :2].mean(dim=1), hidden[:, 3:].mean(dim=1)], dim=1)
