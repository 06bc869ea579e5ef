"""Euclidean clustering of what stands on the ground, which lets a detector's box take a whole object."""

import numpy as np

from spac_core.geometry.kernels.compiled import compiled

COLUMN = 0.15
"""Metres."""
GAP = 0.4
"""Metres: near the sensor, returns closer than this on the ground plane are of one object."""
DOUBLING_RANGE = 40.0
"""Metres: returns thin out with range, so this far away the gap along a ray may be twice as wide."""
BEAM_SPACING = np.radians(2.0)
"""The widest in common use, which sets the gap allowed in height."""
_ROW = 1e4
"""More than the columns in a row, and than the metres in a column."""


def cluster(points: np.ndarray) -> np.ndarray:
    """(N,) a number from 0 for each of the (N, 3) points, which have the sensor at the origin, z up and no ground.

    The points of each upright column are merged into sticks, and sticks that nearly touch are joined: far fewer
    pairs than among points or voxels, and a tree's crown stays apart from the car beneath it.
    """
    places, keys = _columns(np.ascontiguousarray(points, np.float64))
    order = np.argsort(keys)
    stick_of, sticks, columns = _sticks(places, keys, order)
    return np.asarray(_join(sticks, columns)[stick_of])


@compiled()
def _columns(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, 4) x and y, drawn in with range, z and the gap allowed in it; and (N,) keys that order by column, then z."""
    places, keys = np.empty((len(points), 4)), np.empty(len(points))
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        reach = max(np.sqrt(x * x + y * y), 1e-6)
        shrink = DOUBLING_RANGE * np.log(1 + reach / DOUBLING_RANGE) / reach
        places[i] = x * shrink, y * shrink, z, max(GAP, 1.1 * BEAM_SPACING * reach)
        keys[i] = (np.floor(x * shrink / COLUMN) * _ROW + np.floor(y * shrink / COLUMN)) * _ROW + z
    return places, keys


@compiled()
def _sticks(places: np.ndarray, keys: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's stick; (S, 5) each stick's mean x and y, bottom, top and allowed gap; and (S,) their columns."""
    stick_of, sticks, columns = np.empty(len(order), np.intp), np.empty((len(order), 5)), np.empty(len(order))
    last, size, previous = -1, 0, -np.inf
    for i in order:
        x, y, z, rise = places[i, 0], places[i, 1], places[i, 2], places[i, 3]
        if keys[i] - previous > rise:  # a change of column is a leap in the key too
            last, size = last + 1, 0
            sticks[last], columns[last] = (x, y, z, z, rise), np.rint(keys[i] / _ROW)
        stick_of[i], size, previous = last, size + 1, keys[i]
        sticks[last, 0] += (x - sticks[last, 0]) / size
        sticks[last, 1] += (y - sticks[last, 1]) / size
        sticks[last, 3] = z
    return stick_of, sticks[: last + 1], columns[: last + 1]


@compiled()
def _join(sticks: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(S,) the connected components, numbered in order. The sticks are sorted, so neighbours lie in a few runs."""
    parents, reach = np.arange(len(sticks)), int(np.ceil(GAP / COLUMN))
    for row in range(reach + 1):
        first = 0
        for a in range(len(sticks)):
            while first < len(sticks) and (first <= a or columns[first] < columns[a] + row * _ROW - reach):
                first += 1
            for b in range(first, len(sticks)):
                if columns[b] > columns[a] + row * _ROW + reach:
                    break
                near = (sticks[a, 0] - sticks[b, 0]) ** 2 + (sticks[a, 1] - sticks[b, 1]) ** 2 <= GAP**2
                if near and max(sticks[a, 2] - sticks[b, 3], sticks[b, 2] - sticks[a, 3]) < sticks[a, 4]:
                    one, other = _root(parents, a), _root(parents, b)
                    parents[max(one, other)] = min(one, other)
    labels, count = np.empty_like(parents), 0
    for a, parent in enumerate(parents):
        labels[a] = count if parent == a else labels[parent]
        count += parent == a
    return labels


@compiled(inline="always")
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
