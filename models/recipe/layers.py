"""The layers of all three networks. Each has a translation in `recipe.onnx_export`."""

import torch
from torch import Tensor, nn

# Keeps the noise of a blank image from being amplified. In gray levels.
MIN_DEVIATION = 2.0


class NormalizedConvolution(nn.Sequential):
    """A 3×3 convolution and batch normalization."""

    def __init__(self, input_channels: int, output_channels: int, stride: int = 1) -> None:
        super().__init__(
            nn.Conv2d(input_channels, output_channels, 3, stride, 1, bias=False),
            nn.BatchNorm2d(output_channels, momentum=0.02),
        )


class Residual(nn.Sequential):
    """The sum of the input and the layers' output."""

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + super().forward(inputs)


class Standardization(nn.Module):
    """Gives each (1, h, w) image of 0 to 255 a mean of 0 and a deviation near 1."""

    def forward(self, images: Tensor) -> Tensor:
        deviations, means = torch.std_mean(images, dim=(2, 3), correction=0, keepdim=True)
        return (images - means) / (deviations + MIN_DEVIATION)


def build_block(input_channels: int, output_channels: int, stride: int = 1) -> nn.Sequential:
    """Return one convolution and a ReLU, with a residual connection if the shape is kept."""
    convolution = NormalizedConvolution(input_channels, output_channels, stride)
    is_residual = input_channels == output_channels and stride == 1
    return nn.Sequential(Residual(convolution) if is_residual else convolution, nn.ReLU())


def build_double_block(channel_count: int) -> nn.Sequential:
    """Return a ResNet's basic block."""
    first, second = (NormalizedConvolution(channel_count, channel_count) for _ in range(2))
    nn.init.constant_(second[1].weight, 0.2)
    return nn.Sequential(Residual(first, nn.ReLU(), second), nn.ReLU())
