"""Batches of upright boxes as (B, 7) tensors: centre, size and yaw."""

import torch
from torch import Tensor


def turn(vectors: Tensor, yaw: Tensor) -> Tensor:
    """(B, N, 3) vectors turned about z by (B,) radians."""
    cos, sin = yaw.cos()[:, None], yaw.sin()[:, None]
    x, y, z = vectors.unbind(dim=-1)
    return torch.stack([cos * x - sin * y, sin * x + cos * y, z], dim=-1)


def into_pose(points: Tensor, pose: Tensor) -> Tensor:
    """(B, N, 3) points in each box's own frame."""
    return turn(points - pose[:, None, :3], -pose[:, 6])


def out_of_pose(points: Tensor, pose: Tensor) -> Tensor:
    """The inverse of `into_pose`."""
    return turn(points, pose[:, 6]) + pose[:, None, :3]
