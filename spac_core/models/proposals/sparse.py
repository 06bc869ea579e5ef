"""Submanifold sparse convolutions in plain torch: gather each cell's neighbours, then apply a linear layer.

Only occupied cells have rows, so empty space costs nothing. Row 0 stands for every empty cell, and reads as zeros.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag

from spac_core.geometry.kernels.dispatch import is_tracing


class Level(NamedTuple):
    """One grid of a pyramid, with N rows. The next coarser one has M."""

    neighbours: Tensor
    """(N, 9) the rows of the 3 x 3 cells around each."""
    slots: Tensor
    """(N,) four times its row in the coarser grid, plus which quarter of that cell it is."""
    children: Tensor
    """(M, 4) the inverse: the row of each quarter."""


class _Gather(torch.autograd.Function):
    """Takes rows. Its gradient is a gather too, several times as fast on a CPU as the scatter that autograd uses."""

    @staticmethod
    def forward(context: Any, values: Tensor, rows: Tensor, readers: Tensor) -> Tensor:
        """`readers` is (N, K): where in the flattened `rows` each row of `values` is taken."""
        context.readers = readers
        values = values.clone()
        values[0] = 0
        return values.index_select(0, rows.flatten())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        summed = embedding_bag(context.readers, gradient.contiguous(), mode="sum")
        summed[0] = 0
        return summed, None, None


def _gather(values: Tensor, rows: Tensor, readers: Tensor | None) -> Tensor:
    """(N, C) values at the (M, K) rows, as (M, K * C)."""
    if is_tracing():
        taken = embedding(rows, torch.cat([0 * values[:1], values[1:]]))
    else:
        taken = _Gather.apply(values, rows, readers)
    return taken.reshape(rows.shape[0], -1)


class Block(nn.Module):
    """A residual 3 x 3 convolution, through a bottleneck that halves what is gathered."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.squeeze = nn.LayerNorm(width), nn.Linear(width, width // 2)
        self.convolve, self.expand = nn.Linear(9 * (width // 2), width), nn.Linear(width, width)

    def forward(self, values: Tensor, level: Level) -> Tensor:
        readers = None
        if values.requires_grad:
            readers = 9 * level.neighbours.flip(1) + torch.arange(9, device=values.device)
        around = _gather(self.squeeze(self.norm(values)), level.neighbours, readers)
        return values + self.expand(self.convolve(around).relu())


class Down(nn.Module):
    """A 2 x 2 convolution of stride 2."""

    def __init__(self, fine: int, coarse: int) -> None:
        super().__init__()
        self.linear = nn.Linear(4 * fine, coarse)

    def forward(self, values: Tensor, level: Level) -> Tensor:
        return self.linear(_gather(values, level.children, level.slots[:, None]))


class Up(nn.Module):
    """The transpose of `Down`."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.linear = nn.Linear(coarse, 4 * fine)

    def forward(self, values: Tensor, level: Level) -> Tensor:
        quarters = self.linear(values).reshape(-1, self.linear.out_features // 4)
        return _gather(quarters, level.slots[:, None], level.children.view(-1, 1))
