"""Writing a ROS 2 bag: as sqlite3, which `ros2 bag play` takes with no plugin, or as MCAP."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer
from scipy.spatial.transform import Rotation

from spac_core.io.bag.types import TRANSFORMS, make, make_header, standard_types
from spac_core.io.detections import encode_vector

_NEVER = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST,
    100,
    interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    interfaces.QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


class BagWriter:
    """A bag that appears at `path` when the block ends without an error.

    It replaces an earlier bag only if that was written here for the same `purpose`, and never a user's recording.
    """

    def __init__(self, path: Path, purpose: str, mcap: bool = False) -> None:
        self._storage = StoragePlugin.MCAP if mcap else StoragePlugin.SQLITE3
        self._path, mark = path.resolve(), f"spac-{purpose}"
        metadata = self._path / "metadata.yaml"
        ours = metadata.is_file() and mark.encode() in metadata.read_bytes().split()
        if self._path.exists() and not ours and (self._path.is_file() or any(self._path.iterdir())):
            raise FileExistsError(f"{path} exists and will not be overwritten: remove it or choose another place")
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._scratch, self._mark = self._path.with_name(f".partial-{self._path.name}"), mark
        self._connections: dict[str, interfaces.Connection] = {}

    def __enter__(self) -> BagWriter:
        self._scratch.mkdir(exist_ok=True)
        self._lock = FileLock(self._scratch / "lock")
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise FileExistsError(f"another command is writing {self._path}: wait, or choose another place") from None
        shutil.rmtree(self._scratch / "bag", ignore_errors=True)  # of a run that was killed
        self._writer = Writer(self._scratch / "bag" / self._path.name, version=8, storage_plugin=self._storage)
        self._writer.set_custom_data("written_by", self._mark)
        with ExitStack() as undo, self._disk_errors():
            undo.callback(self._clean_up)
            self._writer.open()
            undo.pop_all()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                with self._disk_errors():
                    self._writer.close()
                self._path.mkdir(exist_ok=True)
                for suffix in (".db3", ".mcap"):  # the earlier bag may have had the other storage
                    (self._path / f"{self._path.name}{suffix}").unlink(missing_ok=True)
                for file in self._writer.path.iterdir():
                    file.replace(self._path / file.name)
        finally:
            self._clean_up()

    def _clean_up(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._lock.release()

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise OSError(f"cannot write {self._path} ({error}): check that its disk has room") from error

    def write(self, topic: str, time: int, message: Any, kind: str = "") -> None:
        """Record a message at `time` nanoseconds. One that is not from `make` needs its ROS 2 type as `kind`."""
        types, kind = standard_types(), kind or message.__msgtype__
        with self._disk_errors():
            if topic not in self._connections:
                qos = [_LATCHED] if topic.endswith("/tf_static") else []
                self._connections[topic] = self._writer.add_connection(
                    topic, kind, typestore=types, offered_qos_profiles=qos
                )
            self._writer.write(self._connections[topic], time, types.serialize_cdr(message, kind))

    def write_transforms(self, topic: str, time: int, poses: Iterable[tuple[str, str, np.ndarray]]) -> None:
        """Record each (parent, child, the child's (4, 4) pose in the parent)."""
        transforms = []
        for parent, child, pose in poses:
            transform = make(
                "geometry_msgs/msg/Transform",
                translation=encode_vector("Vector3", pose[:3, 3], make),
                rotation=encode_vector("Quaternion", Rotation.from_matrix(pose[:3, :3]).as_quat(), make),
            )
            header = make_header(time, parent)
            transforms.append(
                make("geometry_msgs/msg/TransformStamped", header=header, child_frame_id=child, transform=transform)
            )
        self.write(topic, time, make(TRANSFORMS, transforms=transforms))
