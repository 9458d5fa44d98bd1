"""Training in bfloat16, on devices that have instructions for it."""

import torch
from torch import Tensor, nn


def has_bfloat16(tensor: Tensor) -> bool:
    """Return whether the device of `tensor` is faster in bfloat16 than in float32."""
    return bool(tensor.is_cuda or torch.cpu.get_capabilities().get("avx512_bf16"))


def run_network(network: nn.Module, inputs: Tensor) -> Tensor:
    """Return the outputs as float32."""
    with torch.autocast(inputs.device.type, torch.bfloat16, enabled=has_bfloat16(inputs)):
        return network(inputs).float()
