"""The sensor's pose, carried over the frames that come without one."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

_MAX_EXTRAPOLATION = 2.0
"""Seconds of dead reckoning, after which the sensor is taken to stand still."""


class Odometry:
    """Poses are (4, 4), from the crops' frame to the tracker's. Before any is given, those two are the same."""

    def __init__(self) -> None:
        self._given: list[tuple[float, np.ndarray]] = []
        """The last two, with their stamps."""
        self.measured = False
        """Whether the latest pose was given, and not extrapolated."""

    def advance(self, stamp: float, given: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
        """The pose at `stamp`; and if it ends a gap, the transform that corrects all that was placed meanwhile."""
        if given is None:
            self.measured = False
            return self._extrapolated(stamp), None
        correction = None if self.measured else given @ np.linalg.inv(self._extrapolated(stamp))
        if not self._given or stamp > self._given[-1][0]:
            self._given = [*self._given[-1:], (stamp, given)]
        self.measured = True
        return given, correction

    def _extrapolated(self, stamp: float) -> np.ndarray:
        if len(self._given) < 2:
            return self._given[0][1] if self._given else np.eye(4)
        (start, before), (end, last) = self._given
        steps = min(stamp - end, _MAX_EXTRAPOLATION) / (end - start)
        turn = Rotation.from_rotvec(steps * Rotation.from_matrix(last[:3, :3] @ before[:3, :3].T).as_rotvec())
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = turn.as_matrix() @ last[:3, :3], last[:3, 3] + steps * (last - before)[:3, 3]
        return pose


def checked_pose(sensor_pose: ArrayLike | None) -> np.ndarray | None:
    if sensor_pose is None:
        return None
    pose = np.array(sensor_pose, dtype=np.float64)
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise ValueError(f"sensor_pose must be a finite 4 x 4 matrix, not {pose.tolist()}")
    rotation = pose[:3, :3]
    is_rotation = abs(rotation @ rotation.T - np.eye(3)).max() <= 1e-2 and np.linalg.det(rotation) > 0
    if not is_rotation or pose[3].tolist() != [0, 0, 0, 1]:
        raise ValueError(f"sensor_pose must be a rotation and, in its last column, a shift, not {pose.tolist()}")
    return pose
