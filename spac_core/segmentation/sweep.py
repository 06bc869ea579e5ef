"""A whole sweep, levelled, with its ground found."""

from __future__ import annotations

import numpy as np

from spac_core.common.limits import MAX_RANGE
from spac_core.geometry.kernels.compiled import kernel
from spac_core.geometry.overlap import levelling
from spac_core.segmentation.ground import CLEARANCE, Ground
from spac_core.segmentation.pillars import TOP, Obstacles
from spac_core.segmentation.rays import lowest_rays


class SweepError(ValueError):
    """A sweep cannot be used as it was given."""


class Sweep:
    """(N, 3) points seen from the (3,) `origin`. Raises SweepError if they cannot be a sweep in metres from there.

    The level frame has the sensor at its origin and z up.
    """

    def __init__(self, points: np.ndarray, origin: np.ndarray, up: np.ndarray) -> None:
        self.to_level = levelling(origin, up)
        """(4, 4)"""
        rows, level, beyond = _level_returns(np.ascontiguousarray(points), self.to_level)
        if beyond > len(rows):
            raise SweepError(
                f"most of the sweep is over {MAX_RANGE:.0f} m from the sensor: it is in millimetres, or in map "
                "coordinates and the sensor's position is not known"
            )
        self.rows, self.points = rows, level
        """The indices of the returns within MAX_RANGE, and those returns in the level frame."""
        self.ground = Ground.fit(level)
        self.heights = level[:, 2] - self.ground.level(level)
        """Of those returns above the ground."""

    def obstacles(self) -> tuple[Obstacles, np.ndarray]:
        """What stands on the ground, and the indices of its points in the sweep."""
        chosen, points, top_slope = _standing(self.points, self.heights)
        return Obstacles(points, lowest_rays(self.points, self.heights), top_slope), self.rows.take(chosen)


@kernel
def _level_returns(points: np.ndarray, to_level: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The indices of the points within MAX_RANGE, those points in the level frame, and how many lie beyond.

    Drivers write a missing return as NaN or as (0, 0, 0), and neither is counted.
    """
    rows, level, count, beyond = np.empty(len(points), np.intp), np.empty((len(points), 3), np.float32), 0, 0
    for i in range(len(points)):
        x, y, z, reach = points[i, 0], points[i, 1], points[i, 2], 0.0
        if (x or y or z) and np.isfinite(x) and np.isfinite(y) and np.isfinite(z):
            for axis in range(3):
                value = to_level[axis, 0] * x + to_level[axis, 1] * y + to_level[axis, 2] * z + to_level[axis, 3]
                level[count, axis], reach = value, reach + value * value
            rows[count], near = i, reach < MAX_RANGE**2
            count, beyond = count + near, beyond + (not near)
    return rows[:count], level[:count], beyond


@kernel
def _standing(points: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The indices of the points that are `Obstacles`, their four columns, and the greatest slope of any ray."""
    chosen, columns = np.empty(len(points), np.intp), np.empty((len(points), 4), np.float32)
    count, top_slope = 0, -1.0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        top_slope = max(top_slope, z / np.sqrt(x * x + y * y + 1))
        chosen[count], columns[count, 0], columns[count, 1], columns[count, 2] = i, x, y, z
        columns[count, 3] = heights[i]
        count += CLEARANCE < heights[i] < TOP
    return chosen[:count], columns[:count], top_slope
