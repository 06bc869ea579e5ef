"""What a robot wants left alone: its own body, what is too far away, and the classes that it does not need."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spac_core.common.labels import ROAD_USERS
from spac_core.geometry.boxes import Box


@dataclass(frozen=True, eq=False)
class Scope:
    """Metres, in the frame of the cloud that it applies to."""

    body: Box | None = None
    max_range: float = 0.0
    """From the sensor; 0 is no limit."""
    classes: Sequence[str] = ROAD_USERS
    """Those that get generated points."""

    def off_body(self, points: np.ndarray) -> np.ndarray:
        """The (N, 3) points, with NaN for those on the body."""
        if self.body is None:
            return points
        masked = points.copy()
        masked[self.body.contains(points)] = np.nan
        return masked

    def wanted(self, points: np.ndarray, sensor: np.ndarray) -> np.ndarray:
        """(N,) whether each of the (N, 3) points is off the body, and in range of the (3,) sensor."""
        wanted = np.ones(len(points), bool) if self.body is None else ~self.body.contains(points)
        if self.max_range:
            wanted &= (
                sum(np.square(points[:, axis] - sensor[axis], dtype=float) for axis in range(3)) <= self.max_range**2
            )
        return wanted

    def excludes(self, points: np.ndarray, sensor: np.ndarray) -> bool:
        """Whether none of an object's (N, 3) points is wanted."""
        return bool((self.body or self.max_range) and len(points) and not self.wanted(points, sensor).any())


def box_of_bounds(bounds: Sequence[float]) -> Box | None:
    """From its least x, y, z and its greatest; None if all are 0. Raises ValueError if they make no box."""
    if len(bounds) == 6 and not any(bounds):
        return None
    low, high = np.array(bounds[:3]), np.array(bounds[3:])
    if len(bounds) != 6 or not all(map(math.isfinite, bounds)) or not (low < high).all():
        raise ValueError("the body's box must be six numbers: its least x, y and z, and then its greatest")
    return Box((low + high) / 2, high - low)
