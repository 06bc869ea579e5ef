"""A crop as the networks see it: a fixed number of points, in a frame that does not depend on its bearing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from spac_core.geometry.boxes import Box
from spac_core.geometry.kernels import cpu
from spac_core.geometry.kernels.compiled import compiled
from spac_core.geometry.rigid import into_frame, out_of_frame

_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class CanonicalCrop:
    """The canonical frame has its origin among the points, x pointing away from the sensor, and z up. Metres."""

    points: np.ndarray
    """(K, 3) float32 in the canonical frame, farthest first, so that every prefix covers the crop. They may repeat."""
    indices: np.ndarray
    """(K,) where each point is in the crop."""
    distinct: int
    """How many of the points differ."""
    sensor: np.ndarray
    """(3,) the sensor in the canonical frame."""
    origin: np.ndarray
    """(3,) the canonical frame's origin in the crop's frame."""
    rotation: np.ndarray
    """(3, 3) the canonical frame's axes, as columns, in the crop's frame."""

    @classmethod
    def of(cls, crop: np.ndarray, sensor: np.ndarray, level: np.ndarray, count: int) -> CanonicalCrop:
        """Of (N, 3) finite points, N > 0, and the (3,) sensor. `level` is a rotation whose last column is up."""
        points, indices, distinct, offset, turn = _canonical(into_frame(crop, level, sensor), count)
        rotation = level @ turn
        return cls(points, indices, distinct, -offset, sensor + rotation @ offset, rotation)

    def to_crop(self, points: np.ndarray) -> np.ndarray:
        """(M, 3) points of the canonical frame, as float64 in the crop's frame."""
        return out_of_frame(points, self.rotation, self.origin)


def poses_of(crops: Sequence[CanonicalCrop], boxes: Sequence[Box]) -> np.ndarray:
    """(N, 7) centre, size and yaw in each canonical frame, of a box in each crop's frame."""
    frames = np.array([crop.rotation for crop in crops])
    offsets = np.array([box.centre for box in boxes]) - [crop.origin for crop in crops]
    vectors = np.stack([offsets, np.array([box.rotation for box in boxes])[..., 0]], axis=1) @ frames
    return np.column_stack([vectors[:, 0], [box.size for box in boxes], np.arctan2(vectors[:, 1, 1], vectors[:, 1, 0])])


def boxes_at(crops: Sequence[CanonicalCrop], poses: np.ndarray) -> list[Box]:
    """The inverse of `poses_of`."""
    frames, poses = np.reshape([crop.rotation for crop in crops], (-1, 3, 3)), poses.astype(np.float64)
    centres = (frames @ poses[:, :3, None])[..., 0] + np.reshape([crop.origin for crop in crops], (-1, 3))
    cos, sin, (x, y, z) = np.cos(poses[:, 6:]), np.sin(poses[:, 6:]), frames.transpose(2, 0, 1)
    return Box.many(centres, poses[:, 3:6], np.stack([cos * x + sin * y, cos * y - sin * x, z], axis=2))


@compiled()
def _canonical(levelled: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, int, np.ndarray, np.ndarray]:
    """The points, indices and distinct count, the origin as seen from the sensor, and the turn about z."""
    middle = _mean(levelled)
    bearing = math.atan2(middle[1], middle[0])
    cos, sin = math.cos(bearing), math.sin(bearing)
    turned, outermost, reach = np.empty((len(levelled), 3), np.float32), 0, 0.0
    for i in range(len(levelled)):
        x, y, z = levelled[i, 0] - middle[0], levelled[i, 1] - middle[1], levelled[i, 2] - middle[2]
        turned[i, 0], turned[i, 1], turned[i, 2] = cos * x + sin * y, cos * y - sin * x, z
        if x * x + y * y + z * z > reach:
            outermost, reach = i, x * x + y * y + z * z

    # Starting from the outermost point makes the choice independent of the points' order.
    swap = np.arange(len(levelled))
    swap[0], swap[outermost] = outermost, 0
    order = np.empty((1, count), np.int64)
    cpu.farthest(turned[swap].reshape(1, -1, 3), order)
    chosen = swap[order[0][order[0] >= 0]]

    shift, indices = _mean(turned[chosen]), chosen[np.arange(count) % len(chosen)]
    offset = shift + np.array([math.hypot(middle[0], middle[1]), 0.0, middle[2]])
    turn = np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])
    return (turned[indices] - shift).astype(np.float32), indices, len(chosen), offset, turn


@compiled()
def _mean(points: np.ndarray) -> np.ndarray:
    x = y = z = 0.0
    for i in range(len(points)):
        x, y, z = x + points[i, 0], y + points[i, 1], z + points[i, 2]
    return np.array([x, y, z]) / len(points)


def level_frame(up: np.ndarray) -> np.ndarray:
    """A (3, 3) rotation whose last column points along the (3,) `up`."""
    z = up / np.linalg.norm(up)
    y = np.cross(z, (1.0, 0.0, 0.0) if abs(z[0]) < 0.9 else (0.0, 0.0, 1.0))
    y /= np.linalg.norm(y)
    return np.column_stack([np.cross(y, z), y, z])


def direction_text(direction: np.ndarray, decimals: int) -> str:
    """A (3,) unit vector, as `--up` takes it."""
    return " ".join(f"{value + 0:.2g}" for value in direction.round(decimals))


def spread_indices(total: int, limit: int) -> np.ndarray:
    """At most `limit` of `total` indices, one from each equal stretch, and never in step with a scan's rows."""
    if total <= limit:
        return np.arange(total)
    return (_stretches(limit) * (total / limit)).astype(np.int64)


@lru_cache(maxsize=8)
def _stretches(limit: int) -> np.ndarray:
    steps = np.arange(limit)
    return steps + steps * _GOLDEN % 1
