"""Making partial clouds from whole shapes. This runs on the model's device, so a loader only has to copy shapes."""

import math

import torch
from torch import Tensor
from torch.nn.functional import max_pool2d, normalize

from spac_core.geometry.sampling import farthest_points, take

Batch = dict[str, Tensor]
"""`complete` (B, T, 3), and what makes its input: a stored `partial` (B, N, 3); or an `occlusion` point (B, 3) and how
many points are `removed` (B,); or the direction of a `camera` (B, 3). The `kept` (B, N) indices thin it."""

_POINTS_PER_PIXEL = 4
_DEPTH_TOLERANCE = 6
"""Pixels by which a visible point may lie behind the nearest around it, as on a slanting surface."""


def observe(batch: Batch, count: int) -> Tensor:
    """The batch's (B, count, 3) inputs, in farthest-first order. Where there are too few points, they repeat."""
    if "occlusion" in batch:
        distances = (batch["complete"] - batch["occlusion"][:, None]).norm(dim=-1)
        seen = _without_least(batch["complete"], distances, batch["removed"])
    elif "camera" in batch:
        shown = visible(batch["complete"], batch["camera"])
        seen = _without_least(batch["complete"], shown.float(), (~shown).sum(dim=1))
    else:
        seen = batch["partial"]
    seen = take(seen, farthest_points(seen, count))
    return observe({"partial": take(seen, batch["kept"])}, count) if "kept" in batch else seen


def visible(points: Tensor, camera: Tensor) -> Tensor:
    """(B, N) which of the (B, N, 3) points of centred shapes a distant camera in the (B, 3) directions would see."""
    towards = normalize(camera, dim=1)
    across = torch.eye(3, device=camera.device)[towards.abs().argmin(dim=1)]
    right = normalize(torch.linalg.cross(towards, across), dim=1)
    axes = torch.stack([right, torch.linalg.cross(towards, right), towards], dim=1)
    # Not a matrix product, which mixed precision would round.
    turned = (points[:, :, None] * axes[:, None]).sum(dim=-1)
    side = max(2, math.isqrt(points.shape[1] // _POINTS_PER_PIXEL) * 2)
    turned = (turned / points.norm(dim=-1).amax(dim=1)[:, None, None] + 1) * (side / 2)
    column, row = turned[..., :2].long().clamp(0, side - 1).unbind(dim=-1)
    pixels, height = row * side + column, turned[..., 2]
    image = height.new_zeros(len(points), side * side).scatter_reduce(1, pixels, height, "amax")
    # Each point also covers the pixels around it, or the far side would show through the gaps.
    image = max_pool2d(image.view(-1, 1, side, side), 5, stride=1, padding=2).flatten(1)
    return height >= image.gather(1, pixels) - _DEPTH_TOLERANCE


def _without_least(points: Tensor, scores: Tensor, removed: Tensor) -> Tensor:
    """(B, N, 3) points in which the (B,) `removed` of least (B, N) score are replaced by copies of the next."""
    ranks = torch.maximum(torch.arange(points.shape[1], device=points.device), removed[:, None])
    return take(points, scores.argsort(dim=1, stable=True).gather(1, ranks))
