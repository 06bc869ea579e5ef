"""KITTI's object and tracking benchmarks, whose boxes are in the rectified camera's frame."""

import itertools
from collections import defaultdict
from pathlib import Path

import numpy as np

from spac_core.geometry.boxes import Box
from spac_core.io.detections import Detection, known_label
from spac_core.io.kitti.drive import PERIOD, KittiDrive, homogeneous, numbered, read_calibration


def read_object_set(path: Path) -> KittiDrive:
    """Its frames are unrelated, so they lie too far apart in time to be tracked, and no two boxes share an id."""
    sweeps, ids = numbered(path / "velodyne", ".bin"), itertools.count()
    labels = {}
    for number, file in sorted(numbered(path / "label_2", ".txt").items()):
        if number in sweeps:
            to_velodyne = _camera_to_velodyne(path / "calib" / file.name)
            labels[number] = [_label(row, to_velodyne, next(ids)) for row in _rows(file, 15)]
    return KittiDrive(sweeps, {number: (number + 1) * 30 * PERIOD for number in sweeps}, labels or None)


def read_tracking_sequence(path: Path, name: str) -> KittiDrive:
    sweeps = numbered(path / "velodyne" / name, ".bin")
    label_file, calibration, oxts_file = (path / folder / f"{name}.txt" for folder in ("label_02", "calib", "oxts"))
    stamps = {number: (number + 1) * PERIOD for number in sweeps}
    labels: dict[int, list[Detection]] | None = None
    if label_file.exists():
        labels, to_velodyne = defaultdict(list), _camera_to_velodyne(calibration)
        for number, track, *row in _rows(label_file, 17):
            labels[int(number)].append(_label(row, to_velodyne, int(track)))
    if not oxts_file.exists():
        return KittiDrive(sweeps, stamps, labels)
    oxts = dict(enumerate(np.loadtxt(oxts_file, ndmin=2)))
    return KittiDrive(sweeps, stamps, labels, oxts, _matrix(calibration, "Tr_imu_velo", "Tr_imu_to_velo"))


def _rows(path: Path, width: int) -> list[list[str]]:
    rows = [line.split() for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    if short := [row for row in rows if len(row) < width]:
        raise ValueError(f"{path}: a label needs {width} values, but this has {len(short[0])}: {' '.join(short[0])}")
    return [row for row in rows if "dontcare" not in map(str.lower, row)]


def _label(row: list[str], to_velodyne: np.ndarray, track: int) -> Detection:
    height, width, length, x, bottom, z, turn = map(float, row[8:15])
    centre = to_velodyne @ (x, bottom - height / 2, z, 1)  # the camera's y points down
    front = to_velodyne @ (np.cos(turn), 0, -np.sin(turn), 0)
    box = Box.from_yaw(centre[:3], (length, width, height), np.arctan2(front[1], front[0]))
    return Detection(box, known_label(row[0]), id=str(track))


def _camera_to_velodyne(path: Path) -> np.ndarray:
    return np.linalg.inv(_matrix(path, "R0_rect", "R_rect") @ _matrix(path, "Tr_velo_to_cam", "Tr_velo_cam"))


def _matrix(path: Path, *names: str) -> np.ndarray:
    """The two benchmarks name the same matrices differently."""
    calibration = read_calibration(path)
    for name in names:
        if name in calibration:
            return homogeneous(calibration[name])
    raise ValueError(f"{path} has no line {' or '.join(names)}")
