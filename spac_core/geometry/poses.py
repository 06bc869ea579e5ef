"""Batches of upright boxes as (B, 7) tensors: centre, size and yaw."""

import torch
from torch import Tensor


def exact_product(left: Tensor, right: Tensor) -> Tensor:
    """A matrix product in float32 even under mixed precision, which would put coordinates on a grid."""
    if not torch.is_autocast_enabled(left.device.type if left.is_cuda else "cpu"):
        return left @ right
    with torch.autocast(left.device.type, enabled=False):
        return left.float() @ right.float()


def turn(vectors: Tensor, yaw: Tensor) -> Tensor:
    """(B, N, 3) vectors turned about z by (B,) radians."""
    cos, sin = yaw.cos()[:, None], yaw.sin()[:, None]
    zero = 0 * cos
    return exact_product(vectors, torch.cat([cos, sin, zero, -sin, cos, zero, zero, zero, zero + 1], 1).view(-1, 3, 3))


def scaled(points: Tensor, scale: Tensor) -> Tensor:
    """(B, N, 3) points times (B, 3) factors. In ONNX Runtime a product is quicker than so short a broadcast."""
    return exact_product(points, scale[:, None] * torch.eye(3, device=scale.device))


def into_pose(points: Tensor, pose: Tensor) -> Tensor:
    """(B, N, 3) points in each box's own frame."""
    return turn(points - pose[:, None, :3], -pose[:, 6])


def out_of_pose(points: Tensor, pose: Tensor) -> Tensor:
    """The inverse of `into_pose`."""
    return turn(points, pose[:, 6]) + pose[:, None, :3]
