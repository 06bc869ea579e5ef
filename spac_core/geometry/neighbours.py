"""Nearest neighbours in a batch of clouds."""

import torch
from torch import Tensor

from spac_core.geometry.kernels import dispatch


def nearest_neighbours(queries: Tensor, points: Tensor, count: int) -> Tensor:
    """(B, Q, count) indices into (B, N, 3) points for (B, Q, 3) queries, nearest first."""
    if count > points.shape[1]:
        raise ValueError(f"cannot find {count} neighbours among {points.shape[1]} points")
    return dispatch.run("neighbours", queries, points, shape=(queries.shape[1], count), dtype=torch.int64)


def nearest_point(queries: Tensor, points: Tensor) -> Tensor:
    """(B, Q) index of the nearest of (B, N, 3) points to each of (B, Q, 3) queries."""
    if points.shape[1] == 0:
        raise ValueError("cannot find the nearest point of an empty cloud")
    return dispatch.run("nearest", queries, points, shape=(queries.shape[1],), dtype=torch.int64)
