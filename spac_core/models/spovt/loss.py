"""The terms that SPoVT learns from."""

import torch
from torch import Tensor

from spac_core.geometry.chamfer import nearest_distances
from spac_core.models.spovt.layers import one_hot

_APART = 64.0
"""Farther than any two points of one object."""


def part_distances(queries: Tensor, query_parts: Tensor, points: Tensor, parts: Tensor, anywhere: Tensor) -> Tensor:
    """(B, Q) from each query to the nearest point of its own part; where there is none, the distances `anywhere`."""
    # With the parts moved far apart, the nearest point is of the same part.
    within = nearest_distances(queries + _APART * query_parts[..., None], points + _APART * parts[..., None])
    return torch.where(within < _APART / 2, within, anywhere)


def mean_over_parts(values: Tensor, parts: Tensor, count: int) -> Tensor:
    """The mean of (B, N) values in which each of the `count` parts that the (B, N) parts hold weighs the same."""
    members = one_hot(parts, count)
    sizes = members.sum(dim=1)
    return ((members * values[..., None]).sum(dim=1) / sizes.clamp(min=1)).sum() / (sizes > 0).sum()


def divergence(mean: Tensor, log_spread: Tensor) -> Tensor:
    """(B, N) KL divergence of Gaussians with (B, N, L) parameters from N(0, I)."""
    return (0.5 * (mean.square() + (2 * log_spread).exp() - 1) - log_spread).sum(dim=-1)
