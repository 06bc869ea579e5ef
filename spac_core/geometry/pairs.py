"""Nearest points between two small clouds, as arrays."""

import math

import numpy as np

from spac_core.geometry.kernels import cpu
from spac_core.geometry.kernels.compiled import kernel


@kernel
def nearest_pairs(queries: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (Q, 3) queries, the (Q,) indices of the nearest of (N, 3) points, N > 0, and the distances. All float32.

    Every pair is tried, which for a few hundred points is quicker than any search.
    """
    found, distances = np.empty(len(queries), np.int64), np.empty(len(queries), np.float32)
    columns, squares = np.ascontiguousarray(points.T), np.empty(len(points), np.float32)
    bits = squares.view(np.int32)
    for i in range(len(queries)):
        cpu.squared_distances(columns, queries[i], squares)
        least = bits[0]
        for j in range(len(bits)):
            least = min(least, bits[j])
        found[i] = cpu.first_equal(bits, least)
        distances[i] = math.sqrt(squares[found[i]])
    return found, distances
