"""The Muon optimizer (Jordan and others, 2024), batched over weights of equal shape.

`torch.optim.Muon` accepts only matrices, and launches its kernels once for each of them.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from recipe.precision import has_bfloat16

MOMENTUM = 0.95
NEWTON_SCHULZ_STEP_COUNT = 5
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Return (n, rows, columns) `matrices` with their singular values moved close to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize_matrices(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if has_bfloat16(x) else x
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(NEWTON_SCHULZ_STEP_COUNT):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.float()


class Muon(torch.optim.Optimizer):
    """Updates have the magnitude of AdamW's, so both take similar learning rates."""

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for weight in weights:
            by_shape[weight.shape].append(weight)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        """Apply one update with Nesterov momentum."""
        for group in self.param_groups:
            weights = group["params"]
            gradients = torch.stack([weight.grad for weight in weights]).flatten(2)
            state = self.state[weights[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            momentum = state["momentum"].lerp_(gradients, 1 - MOMENTUM)
            updates = orthogonalize_matrices(gradients.lerp_(momentum, MOMENTUM))
            step_size = group["lr"] * 0.2 * max(updates.shape[1:]) ** 0.5
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(
                weights, updates.unflatten(2, weights[0].shape[1:]).unbind(), alpha=-step_size
            )
