"""Muon (Jordan et al., 2024) for hidden layers and AdamW for the rest, as the one optimiser that Lightning wants."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
# A narrower matrix reads coordinates or writes them, and is left to AdamW.
_NARROWEST = 16


class Muon(torch.optim.AdamW):
    """Its steps are scaled to the size of AdamW's, so that both share a learning rate and a weight decay."""

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            alike = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None and weight.dim() == 2 and min(weight.shape) >= _NARROWEST:
                    alike[weight.shape].append(weight)
            for weights in alike.values():
                self._step_together(weights, group["lr"], group["weight_decay"])
        super().step()
        return loss

    def _step_together(self, weights: list[Tensor], rate: float, decay: float) -> None:
        gradients, state = torch.stack([weight.grad for weight in weights]), self.state[weights[0]]  # type: ignore[misc]
        if not state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(gradients))
        updates = _orthogonal(gradients.lerp_(state["momentum"].lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM)).float()
        torch._foreach_mul_(weights, 1 - rate * decay)
        torch._foreach_add_(weights, updates.unbind(), alpha=-0.2 * rate * max(weights[0].shape) ** 0.5)
        for weight in weights:
            weight.grad = None  # which hides it from AdamW


def _orthogonal(matrices: Tensor) -> Tensor:
    """(B, M, N) with the same singular vectors, and singular values near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT.contiguous()
    result = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    result = result.bfloat16() if result.is_cuda else result  # most CPUs only emulate it, many times as slowly
    for _ in range(5):
        gram = result @ result.mT
        result = torch.baddbmm(result, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), result, beta=3.4445)
    return result
