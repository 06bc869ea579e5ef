"""Telling apart the things that stand on the ground."""

import itertools

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

COLUMN = 0.15
"""Metres."""
GAP = 0.4
"""Metres: near the sensor, returns closer than this on the ground plane are of one object."""
DOUBLING_RANGE = 40.0
"""Metres: returns thin out with range, so this far away the gap along a ray may be twice as wide."""
BEAM_SPACING = np.radians(2.0)
"""The widest in common use, which sets the gap allowed in height."""


def cluster(points: np.ndarray) -> np.ndarray:
    """(N,) a number from 0 for each of the (N, 3) points, which have the sensor at the origin, z up and no ground.

    The points of each upright column are merged into sticks, and sticks that nearly touch are joined: far fewer
    pairs than among points or voxels, and a tree's crown stays apart from the car beneath it.
    """
    if not len(points):
        return np.empty(0, np.intp)
    x, y, z = points.T
    reach = np.maximum(np.sqrt(x * x + y * y), 1e-6)
    shrink = DOUBLING_RANGE * np.log1p(reach / DOUBLING_RANGE) / reach
    x, y, rise = x * shrink, y * shrink, np.maximum(GAP, 1.1 * BEAM_SPACING * reach)

    # One key orders the points by column and then height; a change of column is a leap in it.
    column = np.floor(x / COLUMN) * 1e4 + np.floor(y / COLUMN)
    key = column * 1e4 + z
    order = np.argsort(key)
    starts = np.flatnonzero(np.diff(key[order], prepend=-np.inf) > rise[order])
    sizes = np.diff(starts, append=len(order))
    places = np.column_stack([np.add.reduceat(axis[order], starts) / sizes for axis in (x, y)])
    bottom, top, rise = z[order[starts]], z[order[starts + sizes - 1]], rise[order[starts]]

    a, b = KDTree(places, balanced_tree=False).query_pairs(GAP, output_type="ndarray").T
    touch = np.maximum(bottom[a] - top[b], bottom[b] - top[a]) < rise[a]
    graph = coo_matrix((np.ones(touch.sum()), (a[touch], b[touch])), shape=(len(starts), len(starts)))
    labels = np.empty(len(points), np.intp)
    labels[order] = np.repeat(connected_components(graph, directed=False)[1], sizes)
    return labels


def group_rows(labels: np.ndarray) -> list[np.ndarray]:
    """For each distinct value of the (N,) `labels`, in rising order, the indices that hold it."""
    order = np.argsort(labels, kind="stable")
    edges = [0, *(np.flatnonzero(np.diff(labels[order])) + 1), len(labels)]
    return [order[start:end] for start, end in itertools.pairwise(edges) if end > start]
