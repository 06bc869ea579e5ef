"""The kernels as plain tensor operations, which can be exported. They are slow, and store whole distance matrices.

Each takes the inputs of its twin in `cpu` and the shape of one cloud's output, and returns the output.
"""

import math

import torch
from torch import Tensor

Shape = tuple[int, ...]


def farthest(points: Tensor, shape: Shape) -> Tensor:
    between = _squared(_offsets(points, points))
    rows, starts = between.flatten(0, 1), torch.arange(len(points), device=points.device) * points.shape[1]
    least, chosen, largest = between[:, 0], [torch.zeros_like(starts)], [torch.ones_like(points[:, 0, 0])]
    for _ in range(shape[0] - 1):
        distance, index = least.max(dim=1)
        least = torch.minimum(least, rows.index_select(0, starts + index))
        chosen.append(index)
        largest.append(distance)
    return torch.where(torch.stack(largest, dim=1) > 0, torch.stack(chosen, dim=1), -1)


def nearest(queries: Tensor, points: Tensor, shape: Shape) -> Tensor:
    return _squared(_offsets(queries, points)).argmin(dim=2)


def neighbours(queries: Tensor, points: Tensor, shape: Shape) -> Tensor:
    return _squared(_offsets(queries, points)).topk(shape[1], dim=2, largest=False).indices


def spacings(points: Tensor, shape: Shape) -> Tensor:
    offsets = _offsets(points, points)
    distances = _squared(offsets)
    counted = distances > 0, 2 * offsets[2] * offsets[2] > distances
    return torch.stack([torch.where(some, distances, math.inf).amin(dim=2) for some in counted], dim=2)


def gaps(points: Tensor, radii: Tensor, shape: Shape) -> Tensor:
    x, y, z = offsets = _offsets(points, points)
    distances = _squared(offsets)
    near = distances <= (radii * radii)[:, None]
    widest = torch.stack([_widest_gap(u, v, near) for u, v in ((x, y), (y, z), (x, z))]).amin(dim=0)
    repeated = distances.argmin(dim=2) < torch.arange(shape[0], device=points.device)
    return torch.where(repeated, -1.0, widest)


def _widest_gap(u: Tensor, v: Tensor, near: Tensor) -> Tensor:
    angles = torch.where(near & ((u != 0) | (v != 0)), torch.atan2(v, u), 2 * math.tau).sort(dim=2).values
    # What is no neighbour, the point itself at least, stands in for the first neighbour a turn later.
    closed = torch.minimum(angles, angles[..., :1] + math.tau)
    return torch.where(angles[..., 0] < math.tau, (closed[..., 1:] - closed[..., :-1]).amax(dim=2), math.tau)


def _offsets(queries: Tensor, points: Tensor) -> list[Tensor]:
    """(B, Q, N) along each axis."""
    return [points[:, None, :, axis] - queries[:, :, None, axis] for axis in range(3)]


def _squared(offsets: list[Tensor]) -> Tensor:
    x, y, z = offsets
    return x * x + y * y + z * z
