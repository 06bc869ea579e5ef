"""A whole scan, cut into objects by clustering or by a detector's boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np

from spac_core.common.limits import MAX_RANGE, MIN_CROP_POINTS
from spac_core.geometry.boxes import Box
from spac_core.geometry.overlap import levelling
from spac_core.scene.ground import heights_above_ground
from spac_core.segmentation.clusters import cluster, group_rows

CLEARANCE = 0.2
"""Metres; lower returns are ground."""
LABEL_MARGIN = 0.1
"""Metres."""

# What can be a road user, in metres: the longest side seen, the top, and the lowest point above the ground.
MAX_LENGTH = 19.0
TOP_RANGE = (0.6, 4.5)
MAX_HOVER = 1.3
MIN_BREADTH = 0.2
"""Across the line of sight: anything thinner is a post, or too small a glimpse to tell."""
MAX_MAST = 1.0
"""A cluster that reaches this near beneath the sensor is the robot itself."""

# How wrong a detector's box may be.
MIN_BOX_SCALE = 0.7
BOX_SHIFT = 0.5
BOX_TURN = np.radians(15)


class Cluster(NamedTuple):
    rows: np.ndarray
    """(N,) indices into the sweep's points."""
    fits: bool
    """It has the size of a road user."""
    ground: float
    """Under it, in metres above the sensor."""


class Sweep:
    """The clusters of the finite (N, 3) `points`, seen from `origin`. Results are indices into those points."""

    def __init__(self, points: np.ndarray, origin: np.ndarray, up: np.ndarray) -> None:
        self._to_level = levelling(origin, up)
        near, level = _level_and_near(np.ascontiguousarray(points), self._to_level)
        if len(near) < len(points) / 2:
            raise ValueError(
                f"most of the sweep is over {MAX_RANGE:.0f} m from the sensor: it is in millimetres, or in map "
                "coordinates and the sensor's position is not known"
            )
        heights = heights_above_ground(level) if len(near) else np.empty(0)
        raised = np.flatnonzero(heights > CLEARANCE)
        self._rows, self._points, self._heights = near[raised], level.take(raised, axis=0), heights[raised]
        self._labels = cluster(self._points)
        self._sizes = np.bincount(self._labels)

    def clusters(self) -> list[Cluster]:
        """Those with enough points to be looked at."""
        large = self._sizes >= MIN_CROP_POINTS
        # Small whole numbers sort in linear time. All the clusters that are too small become number 0.
        numbers = (np.cumsum(large) * large).astype(np.min_scalar_type(large.sum()))
        groups = group_rows(numbers.take(self._labels))[int(not large.all()) :]
        grounds = np.bincount(self._labels, self._points[:, 2] - self._heights)[large] / self._sizes[large]
        fits = self._could_be_road_users()[large]
        return list(map(Cluster, map(self._rows.take, groups), fits.tolist(), grounds.tolist()))

    def choose(self, boxes: Sequence[Box]) -> list[np.ndarray]:
        """For each of a detector's boxes, the indices of the whole object that it means. No point is given twice."""
        owner, best = np.full(len(self._points), -1), np.full(len(self._points), np.inf)
        x, y = np.ascontiguousarray(self._points.T[:2])
        for index, given in enumerate(boxes):
            box = given.transformed(self._to_level)
            furthest = box.size / 2 / MIN_BOX_SCALE
            furthest += BOX_SHIFT + np.sin(BOX_TURN) * furthest[[1, 0, 2]] * (1, 1, 0)
            radius = np.hypot.reduce(furthest)
            nearby = np.flatnonzero((np.abs(x - box.centre[0]) < radius) & (np.abs(y - box.centre[1]) < radius))
            offsets = np.abs(box.to_local(self._points[nearby]))
            within = (offsets < furthest).all(axis=1)
            nearby, outside = nearby[within], (offsets[within] - box.size / 2).max(axis=1)
            meant, claim = self._claim(self._labels[nearby], outside)
            won = meant & (claim < best[nearby])
            owner[nearby[won]], best[nearby[won]] = index, claim[won]
        owned = np.flatnonzero(owner >= 0)
        return [self._rows[owned[owner[owned] == index]] for index in range(len(boxes))]

    def _claim(self, labels: np.ndarray, outside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of the points within a box's reach it means, and how weak its claim on each is.

        `labels` are their clusters and `outside` their distances from the box, negative inside it.
        """
        if not len(labels):
            return np.empty(0, bool), outside
        names, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
        closeness = np.bincount(labels, np.exp(-((np.maximum(outside, 0) / BOX_SHIFT) ** 2)))
        share, whole = closeness / self._sizes[names], counts > 0.95 * self._sizes[names]
        main = np.argmax(closeness * np.sqrt(share))
        taken = whole & (share > 0.7)
        taken[main] = whole[main]
        # An object that touches a hedge or its neighbour is one cluster with it, and only the box can part them.
        parted = ~whole[labels] & (outside < np.where(labels == main, BOX_SHIFT / 2, 0 if not whole[main] else -np.inf))
        return taken[labels] | parted, outside

    def _could_be_road_users(self) -> np.ndarray:
        """(C,) for each cluster."""
        low, high = _bounds(self._points, self._heights, self._labels, len(self._sizes))
        x, y, _, _, breadth = (high - low).T
        grounded = (low[:, 3] < MAX_HOVER) & (high[:, 3] > TOP_RANGE[0]) & (high[:, 3] < TOP_RANGE[1])
        carries_sensor = (low[:, :3] < 0).all(axis=1) & (high[:, :3] > (0, 0, -MAX_MAST)).all(axis=1)
        return np.asarray(grounded & (np.hypot(x, y) < MAX_LENGTH) & (breadth > MIN_BREADTH) & ~carries_sensor)


@numba.njit(cache=True, nogil=True)
def _level_and_near(points: np.ndarray, to_level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the (N, 3) points within MAX_RANGE, and those points in the level frame."""
    near, level, count = np.empty(len(points), np.intp), np.empty((len(points), 3)), 0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for axis in range(3):
            row = to_level[axis]
            level[count, axis] = row[0] * x + row[1] * y + row[2] * z + row[3]
        near[count] = i
        count += level[count, 0] ** 2 + level[count, 1] ** 2 + level[count, 2] ** 2 < MAX_RANGE**2
    return near[:count], level[:count]


@numba.njit(cache=True, nogil=True)
def _bounds(points: np.ndarray, heights: np.ndarray, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(C, 5) each cluster's least and greatest x, y, z, height above the ground, and offset across the rays."""
    low, high, sight = np.full((count, 5), np.inf), np.full((count, 5), -np.inf), np.zeros((count, 2))
    for i, label in enumerate(labels):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if low[label, 0] == np.inf:
            sight[label] = points[i, :2] / max(np.hypot(x, y), 1e-6)
        for k, value in enumerate((x, y, z, heights[i], y * sight[label, 0] - x * sight[label, 1])):
            low[label, k], high[label, k] = min(low[label, k], value), max(high[label, k], value)
    return low, high


def warm_up() -> None:
    """Compile or load the kernels, so that the first sweep is no slower than the rest."""
    points = np.random.default_rng(0).normal(size=(1000, 3)) * (10, 10, 1)
    for kind in (np.float32, np.float64):
        Sweep(points.astype(kind), np.zeros(3), np.array([0.0, 0.0, 1.0])).clusters()


def inside_label(points: np.ndarray, box: Box) -> np.ndarray:
    """Indices of the (N, 3) points that a trusted box holds: within LABEL_MARGIN of it, and clear of the ground."""
    nearby = np.flatnonzero(np.abs(points[:, 0] - box.centre[0]) < np.hypot.reduce(box.size / 2 + LABEL_MARGIN))
    local = box.to_local(points.take(nearby, axis=0))
    x, y, z = (np.abs(local) <= box.size / 2 + LABEL_MARGIN).T
    return nearby[x & y & z & (local[:, 2] > CLEARANCE - box.size[2] / 2)]
