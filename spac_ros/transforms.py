"""tf2, as the tree of matrices that `spac_core` asks for."""

from typing import Any

import numpy as np
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from tf2_ros import Buffer, TransformException

from spac_core.io.detections import decode_vector

_JUMP = 2
"""A frame's transforms that go back more than this many seconds mean that a bag has looped."""


class Transforms(Buffer):
    """A buffer that knows each frame's parent, and starts afresh when time goes back, with or without /clock."""

    def __init__(self) -> None:
        super().__init__()
        self._parents: dict[str, str] = {}
        self._latest: dict[str, int] = {}

    @property
    def parents(self) -> dict[str, str]:
        return self._parents.copy()  # the executor's thread adds to it

    def matrix(self, target: str, source: str, nanoseconds: int) -> np.ndarray:
        try:
            transform = self.lookup_transform_core(target, source, Time(nanoseconds=nanoseconds)).transform
        except TransformException as error:
            raise LookupError(str(error)) from error
        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_quat(decode_vector(transform.rotation)).as_matrix()
        matrix[:3, 3] = decode_vector(transform.translation)
        return matrix

    def set_transform(self, transform: Any, authority: str) -> None:
        child, second = transform.child_frame_id, transform.header.stamp.sec
        if second < self._latest.get(child, second) - _JUMP:
            self.clear()  # static transforms stay
            self._latest.clear()
        self._latest[child] = second
        super().set_transform(transform, authority)
        self._note_parent(transform)

    def set_transform_static(self, transform: Any, authority: str) -> None:
        super().set_transform_static(transform, authority)
        self._note_parent(transform)

    def _note_parent(self, transform: Any) -> None:
        self._parents[transform.child_frame_id.lstrip("/")] = transform.header.frame_id.lstrip("/")
