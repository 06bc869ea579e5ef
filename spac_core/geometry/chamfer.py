"""Chamfer distance, in memory linear in the points."""

from torch import Tensor

from spac_core.geometry.neighbours import nearest_point
from spac_core.geometry.sampling import take


def nearest_distances(queries: Tensor, points: Tensor) -> Tensor:
    """(B, Q) distance from each of (B, Q, 3) queries to the nearest of (B, N, 3) points.

    Differentiable in both clouds, with a zero gradient where two points coincide.
    """
    return (queries.float() - take(points.float(), nearest_point(queries, points))).norm(dim=-1)


def chamfer_l1(a: Tensor, b: Tensor) -> Tensor:
    """(B,) CD-L1 of two batches of clouds: the mean of the two mean distances."""
    return (nearest_distances(a, b).mean(dim=1) + nearest_distances(b, a).mean(dim=1)) / 2


def chamfer_l2(a: Tensor, b: Tensor) -> Tensor:
    """(B,) CD-L2 of two batches of clouds: the sum of the two mean squared distances."""
    return nearest_distances(a, b).square().mean(dim=1) + nearest_distances(b, a).square().mean(dim=1)
