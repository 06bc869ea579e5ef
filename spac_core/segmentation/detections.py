"""Cutting a sweep by a detector's boxes. They may be well off, so each takes the whole cluster that it points at."""

from collections.abc import Sequence

import numpy as np

from spac_core.geometry.boxes import Box
from spac_core.geometry.groups import group_rows
from spac_core.geometry.kernels.compiled import kernel
from spac_core.segmentation.clusters import cluster
from spac_core.segmentation.ground import CLEARANCE
from spac_core.segmentation.sweep import Sweep

# How wrong a detector's box may be.
MIN_BOX_SCALE = 0.7
BOX_SHIFT = 0.5
BOX_TURN = np.radians(15)


def choose_points(sweep: Sweep, boxes: Sequence[Box]) -> list[np.ndarray]:
    """For each box, in the sweep's own frame, the indices of the object that it means. No point is given twice."""
    raised = np.flatnonzero(sweep.heights > CLEARANCE)
    points = sweep.points.take(raised, axis=0)
    labels, by_x = cluster(points), np.argsort(points[:, 0])
    rotation, shift = sweep.to_level[:3, :3], sweep.to_level[:3, 3]
    centres = np.reshape([box.centre for box in boxes], (-1, 3)) @ rotation.T + shift
    axes = rotation @ np.reshape([box.rotation for box in boxes], (-1, 3, 3))
    halves = np.reshape([box.size for box in boxes], (-1, 3)) / 2
    owners = np.empty(len(points), np.intp)
    owners[by_x] = _owners(points.take(by_x, axis=0), labels.take(by_x), centres, axes, halves)
    owned = np.flatnonzero(owners >= 0)
    chosen = {owners[owned[rows[0]]]: sweep.rows[raised[owned[rows]]] for rows in group_rows(owners[owned])}
    return [chosen.get(index, raised[:0]) for index in range(len(boxes))]


@kernel
def _owners(
    points: np.ndarray, labels: np.ndarray, centres: np.ndarray, axes: np.ndarray, halves: np.ndarray
) -> np.ndarray:
    """(N,) each point's box, or -1. The (N, 3) points are sorted by x, and `labels` are their clusters."""
    owners, best = np.full(len(points), -1), np.full(len(points), np.inf)
    xs, sizes = points[:, 0].copy(), np.bincount(labels)
    nearby, outside = np.empty(len(points), np.intp), np.empty(len(points))
    for box in range(len(centres)):
        centre, half, (front, left, top) = centres[box], halves[box], axes[box].T
        reach = half / MIN_BOX_SCALE + BOX_SHIFT
        reach[:2] += np.sin(BOX_TURN) * half[1::-1] / MIN_BOX_SCALE
        radius, count = np.sqrt((reach * reach).sum()), 0
        for i in range(np.searchsorted(xs, centre[0] - radius), np.searchsorted(xs, centre[0] + radius)):
            x, y, z = points[i, 0] - centre[0], points[i, 1] - centre[1], points[i, 2] - centre[2]
            if abs(y) < radius:
                u, v = abs(x * front[0] + y * front[1] + z * front[2]), abs(x * left[0] + y * left[1] + z * left[2])
                w = abs(x * top[0] + y * top[1] + z * top[2])
                nearby[count], outside[count] = i, max(u - half[0], v - half[1], w - half[2])
                count += u < reach[0] and v < reach[1] and w < reach[2]
        for k in np.flatnonzero(_meant(labels[nearby[:count]], outside[:count], sizes)):
            if outside[k] < best[nearby[k]]:
                owners[nearby[k]], best[nearby[k]] = box, outside[k]
    return owners


@kernel
def _meant(labels: np.ndarray, outside: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Which of the points within a box's reach it means.

    `labels` are their clusters, `outside` their distances from the box, negative inside it, and `sizes` the number
    of points in every cluster.
    """
    counts, closeness, main, strongest = np.zeros(len(sizes)), np.zeros(len(sizes)), -1, -1.0
    for k, label in enumerate(labels):
        counts[label] += 1
        closeness[label] += np.exp(-((outside[k] / BOX_SHIFT) ** 2)) if outside[k] > 0 else 1.0
    for label in labels:
        if closeness[label] ** 3 > strongest * sizes[label]:
            main, strongest = label, closeness[label] ** 3 / sizes[label]
    meant = np.empty(len(labels), np.bool_)
    for k, label in enumerate(labels):
        if counts[label] > 0.95 * sizes[label]:
            meant[k] = label == main or closeness[label] > 0.7 * sizes[label]
        elif label == main:  # it touches a hedge or its neighbour, and only the box can part them
            meant[k] = outside[k] < BOX_SHIFT / 2
        else:
            meant[k] = outside[k] < 0 and counts[main] <= 0.95 * sizes[main]
    return meant
