"""Nearest neighbours in a batch of clouds."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from spac_core.geometry import kernels

# On the CPU, a tree beats the vectorised scan from about this many points.
_TREE_FROM = 8192


def nearest_neighbours(queries: Tensor, points: Tensor, count: int) -> Tensor:
    """(B, Q, count) indices into (B, N, 3) points for (B, Q, 3) queries, nearest first."""
    if count > points.shape[1]:
        raise ValueError(f"cannot find {count} neighbours among {points.shape[1]} points")
    return kernels.run("neighbours", queries, points, shape=(queries.shape[1], count), dtype=torch.int64)


def nearest_point(queries: Tensor, points: Tensor) -> Tensor:
    """(B, Q) index of the nearest of (B, N, 3) points to each of (B, Q, 3) queries."""
    if points.shape[1] == 0:
        raise ValueError("cannot find the nearest point of an empty cloud")
    if points.device.type == "cpu" and points.shape[1] >= _TREE_FROM:
        pairs = zip(queries.detach().float().numpy(), points.detach().float().numpy(), strict=True)
        trees = ((KDTree(cloud, leafsize=32, balanced_tree=False), asked) for asked, cloud in pairs)
        return torch.from_numpy(
            np.stack([tree.query(asked, workers=torch.get_num_threads())[1] for tree, asked in trees])
        )
    return kernels.run("nearest", queries, points, shape=(queries.shape[1],), dtype=torch.int64)
