"""The face coordinate system. Points are complex numbers, x + iy.

A face's pose is its `center` and its `axis`, whose modulus is the face's width and whose argument
is its roll. The constants must equal those of `compact_detector` and `face_proposals` in
`faceverify.imaging`.
"""

import torch
from torch import Tensor

_STANDARD_LANDMARKS = (
    38.2946 + 51.6963j,
    73.5318 + 51.5014j,
    56.0252 + 71.7366j,
    41.5493 + 92.3655j,
    70.7299 + 92.2041j,
)
# In face widths, from the center of the face box.
MEAN_LANDMARKS = tuple((point - (56 + 78j)) / 80 for point in _STANDARD_LANDMARKS)
DETECTOR_STRIDE = 16
ANCHOR_WIDTH = 28
CROP_SIZE = 64
CROP_FACE_WIDTH = 46


def fit_poses(landmarks: Tensor) -> tuple[Tensor, Tensor]:
    """Return the (n,) centers and axes that best map `MEAN_LANDMARKS` to (n, 5) `landmarks`."""
    mean = torch.tensor(MEAN_LANDMARKS, device=landmarks.device)
    centered = mean - mean.mean()
    axes = (landmarks * centered.conj()).sum(dim=1) / centered.abs().square().sum()
    return landmarks.mean(dim=1) - axes * mean.mean(), axes


def make_grid(size: int) -> Tensor:
    """Return the (size, size) pixel centers of a square image, relative to its center."""
    offsets = torch.arange(size) - (size - 1) / 2
    rows, columns = torch.meshgrid(offsets, offsets, indexing="ij")
    return torch.complex(columns, rows)
