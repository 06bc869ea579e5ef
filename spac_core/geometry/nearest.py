"""The nearest point of one cloud to each point of another, as arrays."""

import numpy as np

from spac_core.geometry.kernels import cpu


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
    gaps = np.subtract(queries, points.take(nearest_rows(queries, points), axis=0), dtype=np.float64)
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", gaps, gaps)))


def _about(points: np.ndarray, middle: np.ndarray) -> np.ndarray:
    shifted = np.subtract(points, middle, dtype=np.promote_types(points.dtype, np.float32))
    return np.asarray(shifted.clip(-1e9, 1e9), np.float32, order="C")
