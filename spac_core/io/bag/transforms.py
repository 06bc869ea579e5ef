"""A bag's /tf and /tf_static, looked up as tf2 would."""

from bisect import bisect_left, insort
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from spac_core.io.bag.types import stamp_of
from spac_core.io.detections import decode_vector

HISTORY = 10 * 10**9
"""Nanoseconds, as in tf2."""
MAX_HOLD = 10**8
"""Nanoseconds for which a pose stands beyond the first or last one recorded: a recording starts between two."""


class _Pose(NamedTuple):
    stamp: int
    transform: Any


_STAMP = attrgetter("stamp")


class TransformBuffer:
    def __init__(self) -> None:
        self.parents: dict[str, str] = {}
        self._static: dict[str, Any] = {}
        self._moving: dict[str, list[_Pose]] = {}

    def add(self, message: Any, static: bool) -> None:
        """Take in a tf2_msgs/TFMessage."""
        for stamped in message.transforms:
            child, stamp = stamped.child_frame_id.lstrip("/"), stamp_of(stamped.header)
            self.parents[child] = stamped.header.frame_id.lstrip("/")
            if static:
                self._static[child] = stamped.transform
                continue
            poses = self._moving.setdefault(child, [])
            if poses and stamp < poses[-1].stamp - HISTORY:  # the clock was set back
                poses.clear()
            insort(poses, _Pose(stamp, stamped.transform), key=_STAMP)
            # One older pose is kept, to interpolate from.
            del poses[: max(bisect_left(poses, stamp - HISTORY, key=_STAMP) - 1, 0)]

    def matrix(self, target: str, source: str, stamp: int) -> np.ndarray:
        """(4, 4) from `source` to `target` at `stamp` nanoseconds; 0 means the latest. Raises LookupError."""
        chains = self._ancestry(target), self._ancestry(source)
        common = next((frame for frame in chains[0] if frame in chains[1]), None)
        if common is None:
            raise LookupError("the bag's /tf and /tf_static do not connect them")
        poses = [np.eye(4), np.eye(4)]
        for side, chain in enumerate(chains):
            for child in chain[: chain.index(common)]:
                poses[side] = self._in_parent(child, stamp) @ poses[side]
        return np.linalg.solve(poses[0], poses[1])

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while (parent := self.parents.get(chain[-1], frame)) not in chain:
            chain.append(parent)
        return chain

    def _in_parent(self, child: str, stamp: int) -> np.ndarray:
        if child in self._moving:
            poses = self._moving[child]
            stamp = stamp or poses[-1].stamp
            if not poses[0].stamp - MAX_HOLD <= stamp <= poses[-1].stamp + MAX_HOLD:
                raise LookupError(f"the bag's /tf has no pose of {child!r} at the cloud's stamp")
            index = bisect_left(poses, stamp, key=_STAMP)
            before, after = poses[max(index - 1, 0)], poses[min(index, len(poses) - 1)]
            share = (stamp - before.stamp) / (after.stamp - before.stamp) if after.stamp > before.stamp else 0.0
            return _between(before.transform, after.transform, share)
        return _between(self._static[child], self._static[child], 0.0)


def _between(first: Any, second: Any, share: float) -> np.ndarray:
    shifts = np.array([decode_vector(pose.translation) for pose in (first, second)])
    turns = np.array([decode_vector(pose.rotation) for pose in (first, second)])
    if not (np.isfinite(shifts).all() and np.isfinite(turns).all() and turns.any(axis=1).all()):
        raise LookupError("a transform on the way is not finite, or has no rotation")
    start, end = Rotation.from_quat(turns[0]), Rotation.from_quat(turns[1])
    pose = np.eye(4)
    pose[:3, :3] = (start * Rotation.from_rotvec(share * (start.inv() * end).as_rotvec())).as_matrix()
    pose[:3, 3] = shifts[0] + share * (shifts[1] - shifts[0])
    return pose
