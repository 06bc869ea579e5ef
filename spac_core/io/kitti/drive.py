"""What KITTI's layouts share: sweeps, calibration files, oxts poses and labelled boxes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from spac_core.geometry.overlap import inside_label
from spac_core.io.bag.drive import DriveFrame
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.io.formats import read_cloud

PERIOD = 10**8
"""Nanoseconds between sweeps."""
MIN_CROP_POINTS = 20
_EARTH_RADIUS = 6378137.0


@dataclass(frozen=True, eq=False)
class KittiDrive:
    """Every mapping is by frame number, and may have gaps."""

    sweeps: Mapping[int, Path]
    stamps: Mapping[int, int]
    labels: Mapping[int, list[Detection]] | None
    """In the Velodyne's frame, with whole numbers as ids."""
    oxts: Mapping[int, np.ndarray] = field(default_factory=dict)
    imu_to_velodyne: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.sweeps)

    def __iter__(self) -> Iterator[DriveFrame]:
        mount = None if self.imu_to_velodyne is None else np.linalg.inv(self.imu_to_velodyne)
        start = next((self.oxts[number] for number in sorted(self.sweeps) if number in self.oxts), None)
        for number, path in sorted(self.sweeps.items()):
            try:
                sweep = read_cloud(path)
            except ValueError as error:
                raise ValueError(f"{path}: {error}") from error
            labels = None if self.labels is None else self.labels.get(number, [])
            crops = None if labels is None else _crops(sweep, labels)
            pose = _pose(self.oxts[number], start) if start is not None and number in self.oxts else None
            yield DriveFrame(self.stamps[number], sweep, labels, crops, pose=pose, mount=mount)


def numbered(folder: Path, suffix: str) -> dict[int, Path]:
    return {int(path.stem): path for path in folder.glob(f"*{suffix}") if path.stem.isdecimal()}


def read_calibration(path: Path) -> dict[str, np.ndarray]:
    """Each line's numbers by the name before them."""
    rows = (line.replace(":", " ").split() for line in path.read_text(encoding="utf-8-sig").splitlines())
    return {row[0]: np.array(row[1:], float) for row in rows if row and row[0] != "calib_time"}


def homogeneous(matrix: np.ndarray) -> np.ndarray:
    """(4, 4) from the 9 numbers of a rotation or the 12 of a transform."""
    result = np.eye(4)
    result[:3, : matrix.size // 3] = matrix.reshape(3, -1)
    return result


def _pose(oxts: np.ndarray, start: np.ndarray) -> np.ndarray:
    """(4, 4) the IMU, east, north and up from where it started. Mercator's projection is made true at that latitude."""
    latitude, longitude = np.radians([oxts[:2], start[:2]]).T
    scale, northing = _EARTH_RADIUS * np.cos(latitude[1]), np.arcsinh(np.tan(latitude))
    shift = [scale * (longitude[0] - longitude[1]), scale * (northing[0] - northing[1]), oxts[2] - start[2]]
    return homogeneous(np.column_stack([Rotation.from_euler("xyz", oxts[3:6]).as_matrix(), shift]))


def _crops(sweep: Cloud, labels: list[Detection]) -> Cloud:
    found = {int(label.id): inside_label(sweep.points, label.box) for label in labels}
    found = {instance: rows for instance, rows in found.items() if len(rows) >= MIN_CROP_POINTS}
    crops = sweep.take(np.concatenate([np.empty(0, np.intp), *found.values()]))
    instances = np.repeat(np.array(list(found), np.int32), [len(rows) for rows in found.values()])
    return Cloud(crops.points, {**crops.fields, "instance": instances})
