"""The nearest point of one cloud to each point of another, as arrays."""

import numpy as np

from spac_core.geometry.kernels import cpu
from spac_core.geometry.kernels.compiled import kernel

_FEW = 256
"""For so few queries, trying every point is quicker than sorting the points first."""


def nearest_rows(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(Q,) indices into (N, 3) points, N > 0, of the nearest to each of (Q, 3) queries."""
    middle, nearest = points[len(points) // 2], np.empty((1, len(queries)), np.int64)
    if len(queries):  # about a point of their own, where float32 holds them even on a map
        cpu.nearest(_about(queries, middle)[None], _about(points, middle)[None], nearest)
    return np.asarray(nearest[0])


def distances(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(Q,) metres from each of (Q, 3) queries to the nearest of (N, 3) points."""
    if not len(points):
        return np.full(len(queries), np.inf)
    if len(queries) <= _FEW:
        return _distances_by_trying(np.ascontiguousarray(queries, np.float64), np.ascontiguousarray(points, np.float64))
    gaps = np.subtract(queries, points.take(nearest_rows(queries, points), axis=0), dtype=np.float64)
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", gaps, gaps)))


def _about(points: np.ndarray, middle: np.ndarray) -> np.ndarray:
    shifted = np.subtract(points, middle, dtype=np.promote_types(points.dtype, np.float32))
    return np.asarray(shifted.clip(-1e9, 1e9), np.float32, order="C")


@kernel
def _distances_by_trying(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    columns, middle = np.empty((3, len(points)), np.float32), points[len(points) // 2]
    for axis in range(3):
        for i in range(len(points)):
            columns[axis, i] = points[i, axis] - middle[axis]
    found, (xs, ys, zs) = np.empty(len(queries)), columns
    for q in range(len(queries)):
        x, y, z = [np.float32(queries[q, axis] - middle[axis]) for axis in range(3)]
        least = np.int32(2**31 - 1)  # squares order as their bits do, and only integer minima vectorise
        for i in range(len(xs)):
            dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
            least = min(least, np.float32(dx * dx + dy * dy + dz * dz).view(np.int32))
        found[q] = np.sqrt(np.int32(least).view(np.float32))
    return found
