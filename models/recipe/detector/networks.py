"""The two networks, built from the layers that OpenCV runs fastest.

Both start with space-to-depth, because OpenCV is slow at a convolution with one input channel,
and use channel counts that are multiples of 16.
"""

from torch import nn

from recipe.detector.pack import POINT_COUNT
from recipe.layers import build_block

# A logit, x and y of five landmarks, their log error, and the logits of hidden eyes and mouth.
LANDMARK_OUTPUT_COUNT = 14


def build_detector_network() -> nn.Sequential:
    """Map (n, 1, h, w) images to (n, 5, h/16, w/16): logit, x, y, log width and roll."""
    return nn.Sequential(
        nn.PixelUnshuffle(4),
        build_block(16, 32, stride=2),
        build_block(32, 32),
        build_block(32, 48, stride=2),
        build_block(48, 48),
        build_block(48, 48),
        nn.Conv2d(48, 5, 1),
    )


def build_landmark_network() -> nn.Sequential:
    """Map (n, 1, 64, 64) crops to the shipped outputs, then x and y of each auxiliary point."""
    return nn.Sequential(
        nn.PixelUnshuffle(4),
        build_block(16, 32),
        build_block(32, 32),
        build_block(32, 64, stride=2),
        build_block(64, 64),
        build_block(64, 64),
        build_block(64, 64, stride=2),
        build_block(64, 64),
        nn.Flatten(),
        nn.Linear(64 * 4 * 4, 128),
        nn.ReLU(),
        nn.Linear(128, LANDMARK_OUTPUT_COUNT + 2 * (POINT_COUNT - 5)),
    )
