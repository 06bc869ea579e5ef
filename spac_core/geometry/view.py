"""A crop as the networks see it: a fixed number of points, in a frame that does not depend on its bearing."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from spac_core.geometry.boxes import Box, yaw_rotation
from spac_core.geometry.kernels import cpu

_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class View:
    """The view frame has its origin among the points, x pointing away from the sensor, and z up. Metres."""

    points: np.ndarray
    """(K, 3) float32 in the view frame, farthest first, so that every prefix covers the crop. They may repeat."""
    indices: np.ndarray
    """(K,) where each point is in the crop."""
    distinct: int
    """How many of the points differ."""
    sensor: np.ndarray
    """(3,) the sensor in the view frame."""
    origin: np.ndarray
    """(3,) the view frame's origin in the crop's frame."""
    rotation: np.ndarray
    """(3, 3) the view frame's axes, as columns, in the crop's frame."""

    @classmethod
    def of(cls, crop: np.ndarray, sensor: np.ndarray, level: np.ndarray, count: int) -> View:
        """View (N, 3) finite points, N > 0, from the (3,) sensor. `level` is a rotation whose last column is up."""
        levelled = (crop - sensor) @ level
        middle = np.ones(len(crop)) @ levelled / len(crop)
        turn = yaw_rotation(math.atan2(middle[1], middle[0]))
        turned = ((levelled - middle) @ turn).astype(np.float32)

        # Starting from the outermost point makes the choice independent of the points' order.
        swap = np.arange(len(crop))
        outermost = np.einsum("ij,ij->i", turned, turned).argmax()
        swap[0], swap[outermost] = outermost, 0
        order = np.empty((1, count), dtype=np.int64)
        cpu.farthest(turned.take(swap, axis=0)[None], order)
        chosen = swap[order[order >= 0]]

        shift = turned[chosen].mean(axis=0, dtype=np.float64)
        indices = chosen[np.arange(count) % len(chosen)]
        rotation, offset = level @ turn, middle @ turn + shift
        points = (turned[indices] - shift).astype(np.float32)
        return cls(points, indices, len(chosen), -offset, sensor + rotation @ offset, rotation)

    def pose_of(self, box: Box) -> np.ndarray:
        """(7,) centre, size and yaw in the view frame, of a box in the crop's frame."""
        front = box.rotation[:, 0] @ self.rotation
        return np.array([*(box.centre - self.origin) @ self.rotation, *box.size, math.atan2(front[1], front[0])])

    def box_at(self, pose: np.ndarray) -> Box:
        """The inverse of `pose_of`."""
        return Box(self.origin + self.rotation @ pose[:3], pose[3:6], self.rotation @ yaw_rotation(float(pose[6])))


def level_frame(up: np.ndarray) -> np.ndarray:
    """A (3, 3) rotation whose last column points along the (3,) `up`."""
    z = up / np.linalg.norm(up)
    y = np.cross(z, np.eye(3)[np.abs(z).argmin()])
    y /= np.linalg.norm(y)
    return np.column_stack([np.cross(y, z), y, z])


def spread_indices(total: int, limit: int) -> np.ndarray:
    """At most `limit` of `total` indices, one from each equal stretch, and never in step with a scan's rows."""
    if total <= limit:
        return np.arange(total)
    steps = np.arange(limit)
    return ((steps + steps * _GOLDEN % 1) * (total / limit)).astype(np.int64)
