"""From stored crops to network inputs. Positions are in the crop's units, -1 to 1."""

import torch
from torch import Tensor
from torch.nn import functional

from recipe.camera import blur_images, degrade_images
from recipe.embedding.layout import CROP_LANDMARKS, INPUT_CENTER_Y, INPUT_SIZE, INPUT_ZOOM
from recipe.lighting import relight_images
from recipe.occlusion import draw_occlusions
from recipe.sampling import sample_flags, sample_rows, sample_uniform

# The face box in the crop: its width, and the y of its center.
FACE_WIDTH, FACE_CENTER_Y = 80 / 56, 22 / 56
# The shares of a batch. Of the images offered for occlusion, about a quarter get each kind.
OCCLUDED_FRACTION, RELIT_FRACTION, DEGRADED_FRACTION = 0.2, 0.3, 0.35
OCCLUSION_PROBABILITY = 0.25
NEAR_CAMERA_FRACTION = 0.4
MAX_BLUR_SIGMA = 2.8


def create_positions(count: int) -> tuple[Tensor, Tensor]:
    """Return the (count, 64, 64) x and y of each input pixel."""
    offsets = ((torch.arange(INPUT_SIZE) + 0.5) / (INPUT_SIZE / 2) - 1) * INPUT_ZOOM
    shape = (count, INPUT_SIZE, INPUT_SIZE)
    return offsets.expand(shape), (offsets[:, None] + INPUT_CENTER_Y).expand(shape)


def sample_pixels(crops: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Return the intensities of (n, 88, 88) `crops` at `x` and `y`."""
    grid = torch.stack([x, y], dim=3)
    return functional.grid_sample(crops[:, None], grid, "bilinear", "border", False)[:, 0]


def jitter_positions(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Return the positions under mirroring, a near camera, misalignment and a dropped jaw."""
    shape = (len(x), 1, 1)
    scales, angles, aspects, shift_x, shift_y = torch.randn(5, *shape)
    x, y = x * (1 + 0.012 * aspects), y - 0.25
    # The sets were photographed from afar. A webcam narrows the outline, and tapers the face.
    is_near = sample_flags(shape, NEAR_CAMERA_FRACTION)
    bulges = sample_uniform(shape, 0, 0.16)
    tapers, stretches = torch.randn(2, *shape)
    x = x * (1 + is_near * (bulges * (x**2 - 0.1) + 0.06 * tapers * y))
    y = y * (1 + is_near * (bulges * (y**2 - 0.1) / 2 + 0.04 * tapers * y + 0.04 * stretches))
    x, y = x + 0.03 * angles * y, y - 0.03 * angles * x
    x, y = (1 + 0.03 * scales) * x + 0.02 * shift_x, (1 + 0.03 * scales) * y + 0.02 * shift_y + 0.25
    drops = sample_flags(shape, 0.12) * sample_uniform(shape, -0.05, 0.16)
    y = y - drops * ((y - 0.72) * 18).sigmoid() * (-3 * x**2).exp()
    return x * (1 - 2 * sample_flags(shape, 0.5)), y


def occlude_faces(images: Tensor, x: Tensor, y: Tensor, probability: float) -> Tensor:
    """Return `images` of 0 to 1 with each kind of occlusion drawn with `probability`."""
    landmarks = torch.stack(_map_to_face(*torch.tensor(CROP_LANDMARKS).T), dim=1)
    landmarks = landmarks + 0.015 * torch.randn(len(images), 5, 2)
    x, y = _map_to_face(x, y)
    return draw_occlusions(images, x, y, landmarks, images.roll(7, 0).mT, probability)[0]


def render_inputs(crops: Tensor, strength: float) -> Tensor:
    """Return (n, 1, 64, 64) inputs of the uint8 `crops`. `strength` scales the degraded shares."""
    count = len(crops)
    shape = (count, 1, 1)
    x, y = jitter_positions(*create_positions(count))

    # The service replicates the border of a tight crop.
    is_tight = sample_flags(shape, 0.1 * strength)
    left, right, top, bottom = (
        sample_uniform(shape, low, 1).where(is_tight, 9) for low in (0.45, 0.45, 0.22, 0.75)
    )
    x, y = x.clamp(-left, right), y.clamp(-top, bottom)
    images = sample_pixels(crops / 255, x, y)
    # Compression and interpolation left the crops softer than a good camera's.
    details = images - blur_images(images, torch.ones(count, 2))
    images = (images + details * sample_uniform(shape, -0.5, 1.2).relu()).clamp(0, 1)
    # Light from above or below, as from a ceiling or a screen.
    slopes = sample_flags(shape, 0.3 * strength) * 0.3 * torch.randn(shape)
    images = (images * (slopes * y - 0.6 * slopes.abs()).exp()).clamp(max=1)
    # Rendering only the chosen rows saves a CPU a sixth of each step.
    rows = sample_rows(count, strength * OCCLUDED_FRACTION)
    images[rows] = occlude_faces(images[rows], x[rows], y[rows], OCCLUSION_PROBABILITY)
    rows = sample_rows(count, strength * RELIT_FRACTION)
    images[rows] = relight_images(images[rows], *_map_to_face(x[rows], y[rows]))
    rows = sample_rows(count, strength * DEGRADED_FRACTION)
    images[rows] = degrade_images(images[rows], MAX_BLUR_SIGMA, probability=1) / 255
    return (images[:, None] * 255).round().clamp(0, 255)


def _map_to_face(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Return crop positions in face widths from the center of the face box."""
    return x / FACE_WIDTH, (y - FACE_CENTER_Y) / FACE_WIDTH
