"""The transforms of /tf and /tf_static, live or from a bag, looked up as tf2 would.

Unlike tf2's, each frame's history is its own: a clock that jumps on one, such as a wheel, costs no other.
"""

import threading
from bisect import bisect_left
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from spac_core.io.detections import decode_vector

HISTORY = 10 * 10**9
"""Nanoseconds, as in tf2."""
_SET_BACK = 2 * 10**9
"""Nanoseconds by which a frame's transform must be older than its newest for its clock to have been set back."""


def stamp_of(header: Any) -> int:
    """Nanoseconds."""
    return int(header.stamp.sec * 10**9 + header.stamp.nanosec)


def tf_namespaces(topic: str) -> list[str]:
    """Where the tf of a robot that publishes this topic may be: at the root, or in any namespace of the topic."""
    names = topic.strip("/").split("/")[:-1]
    return ["".join(f"/{name}" for name in names[:depth]) for depth in range(len(names) + 1)]


class _Pose(NamedTuple):
    stamp: int
    transform: Any


_STAMP = attrgetter("stamp")


class TransformBuffer:
    """Safe to share between threads. A pose stands for `hold` nanoseconds beyond a frame's first and last."""

    def __init__(self, hold: int = 0) -> None:
        self._hold, self._lock = hold, threading.Lock()
        self._parents: dict[str, str] = {}
        self._static: dict[str, Any] = {}
        self._moving: dict[str, list[_Pose]] = {}

    def add(self, message: Any, static: bool) -> None:
        """Take in a tf2_msgs/TFMessage."""
        with self._lock:
            for stamped in message.transforms:
                child = stamped.child_frame_id.lstrip("/")
                self._parents[child] = stamped.header.frame_id.lstrip("/")
                if static:
                    self._static[child] = stamped.transform
                else:
                    _insert(self._moving.setdefault(child, []), _Pose(stamp_of(stamped.header), stamped.transform))

    def structure(self) -> tuple[dict[str, str], dict[str, int]]:
        """Each frame's parent, and the newest stamp of each that is not static."""
        with self._lock:
            return self._parents.copy(), {child: poses[-1].stamp for child, poses in self._moving.items()}

    def matrix(self, target: str, source: str, stamp: int) -> np.ndarray:
        """(4, 4) from `source` to `target` at `stamp` nanoseconds; 0 means the latest. Raises LookupError."""
        with self._lock:
            return self._matrix(target, source, stamp)

    def _matrix(self, target: str, source: str, stamp: int) -> np.ndarray:
        chains = self._ancestry(target), self._ancestry(source)
        common = next((frame for frame in chains[0] if frame in chains[1]), None)
        if common is None:
            raise LookupError("/tf and /tf_static do not connect them")
        poses = [np.eye(4), np.eye(4)]
        for side, chain in enumerate(chains):
            for child in chain[: chain.index(common)]:
                poses[side] = self._in_parent(child, stamp) @ poses[side]
        return np.linalg.solve(poses[0], poses[1])

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while (parent := self._parents.get(chain[-1], frame)) not in chain:
            chain.append(parent)
        return chain

    def _in_parent(self, child: str, stamp: int) -> np.ndarray:
        if child in self._moving:
            poses = self._moving[child]
            stamp = stamp or poses[-1].stamp
            if not poses[0].stamp - self._hold <= stamp <= poses[-1].stamp + self._hold:
                raise LookupError(f"/tf has no pose of {child!r} at the cloud's stamp")
            index = bisect_left(poses, stamp, key=_STAMP)
            before, after = poses[max(index - 1, 0)], poses[min(index, len(poses) - 1)]
            share = (stamp - before.stamp) / (after.stamp - before.stamp) if after.stamp > before.stamp else 0.0
            return _between(before.transform, after.transform, share)
        return _between(self._static[child], self._static[child], 0.0)


def _insert(poses: list[_Pose], pose: _Pose) -> None:
    if poses and pose.stamp < poses[-1].stamp - _SET_BACK:
        poses.clear()
    index = bisect_left(poses, pose.stamp, key=_STAMP)
    poses[index : index + (index < len(poses) and poses[index].stamp == pose.stamp)] = [pose]
    # One older pose is kept, to interpolate from.
    del poses[: max(bisect_left(poses, pose.stamp - HISTORY, key=_STAMP) - 1, 0)]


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
