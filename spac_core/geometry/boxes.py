"""Oriented boxes."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from spac_core.geometry.rigid import into_frame, out_of_frame

_CORNER_SIGNS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


@dataclass(frozen=True, eq=False)
class Box:
    """A box in metres, in the frame of the points it belongs to. The object's +x is its front and +z its top."""

    centre: np.ndarray
    """(3,) x, y, z."""
    size: np.ndarray
    """(3,) length, width, height."""
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))
    """(3, 3); its columns are the object's axes."""

    def __post_init__(self) -> None:
        for name, shape in (("centre", (3,)), ("size", (3,)), ("rotation", (3, 3))):
            value = np.array(getattr(self, name), dtype=np.float64)
            if value.shape != shape or not all(map(math.isfinite, value.ravel().tolist())):
                raise ValueError(f"a box's {name} must be finite and of shape {shape}, not {value.tolist()}")
            object.__setattr__(self, name, value)

    @classmethod
    def many(cls, centres: np.ndarray, sizes: np.ndarray, rotations: np.ndarray) -> list[Box]:
        """From (N, 3), (N, 3) and (N, 3, 3) arrays, which are checked together: that is most of making a box."""
        columns = [np.array(column, np.float64, order="C") for column in (centres, sizes, rotations)]
        if not all(np.isfinite(column).all() for column in columns):
            return list(map(cls, *columns))
        boxes = [object.__new__(cls) for _ in centres]
        for box, centre, size, rotation in zip(boxes, *columns, strict=True):
            vars(box).update(centre=centre, size=size, rotation=rotation)
        return boxes

    @classmethod
    def from_yaw(cls, centre: ArrayLike, size: ArrayLike, yaw: float) -> Box:
        """An upright box, turned by `yaw` radians about z."""
        return cls(np.asarray(centre), np.asarray(size), yaw_rotation(yaw))

    @classmethod
    def from_quaternion(cls, centre: ArrayLike, size: ArrayLike, xyzw: ArrayLike) -> Box:
        from scipy.spatial.transform import Rotation  # slow to import

        return cls(np.asarray(centre), np.asarray(size), Rotation.from_quat(np.asarray(xyzw)).as_matrix())

    @property
    def orientation(self) -> np.ndarray:
        """(4,) the rotation as a quaternion x, y, z, w, as in ROS."""
        # SciPy takes 0.3 ms, most of the time to publish a box. Each row is the quaternion times one of its own parts.
        (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = self.rotation.tolist()
        rows = (
            (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
            (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
            (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
            (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
        )
        longest = rows[max(range(4), key=lambda part: rows[part][part])]
        return np.array(longest) / math.hypot(*longest)

    @property
    def yaw(self) -> float:
        """Heading of the front about the frame's z, in radians."""
        return math.atan2(self.rotation[1, 0], self.rotation[0, 0])

    def corners(self) -> np.ndarray:
        """(8, 3); bits 2, 1 and 0 of a corner's index are set at the front, left and top."""
        return self.from_local(_CORNER_SIGNS * self.size)

    def to_local(self, points: np.ndarray) -> np.ndarray:
        """(N, 3) points in the box's own frame."""
        return into_frame(points, self.rotation, self.centre)

    def from_local(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `to_local`."""
        return out_of_frame(points, self.rotation, self.centre)

    def contains(self, points: np.ndarray, margin: float = 0.0) -> np.ndarray:
        """(N,) whether each point is inside the box grown by `margin` metres on every side."""
        x, y, z = (np.abs(self.to_local(points)) <= self.size / 2 + margin).T
        return np.asarray(x & y & z)

    def transformed(self, transform: np.ndarray) -> Box:
        """The same box in another frame, given the (4, 4) transform into that frame."""
        rotation, shift = transform[:3, :3], transform[:3, 3]
        return Box(rotation @ self.centre + shift, self.size, rotation @ self.rotation)


def yaw_rotation(yaw: float) -> np.ndarray:
    """(3, 3) rotation by `yaw` radians about z."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])
