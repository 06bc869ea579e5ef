"""Small layers that the networks share."""

from itertools import pairwise

from torch import Tensor, nn

from spac_core.models.linear import Linear


class ReLU(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        # In place saves memory traffic, but under autograd it costs a copy of the whole layer.
        return values.relu() if values.requires_grad else values.relu_()


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers through the given widths, with a ReLU between each two."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [Linear(inputs, outputs), ReLU()]
    return nn.Sequential(*layers[:-1])


def max_pool(values: Tensor, dim: int, keepdim: bool = False) -> Tensor:
    """`amax` has the quicker forward pass, and `max` by far the quicker backward one."""
    return values.max(dim, keepdim).values if values.requires_grad else values.amax(dim, keepdim)
