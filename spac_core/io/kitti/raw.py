"""A drive of KITTI's raw data, with its tracklets."""

import xml.etree.ElementTree as ET
from collections import defaultdict
from pathlib import Path

import numpy as np

from spac_core.geometry.boxes import Box
from spac_core.io.detections import Detection, known_label
from spac_core.io.kitti.drive import PERIOD, KittiDrive, homogeneous, numbered, read_calibration

_USUAL_IMU_TO_VELODYNE = homogeneous(np.column_stack([np.eye(3), (-0.81, 0.32, -0.8)]))
"""From the car's drawing, for a drive that was downloaded without its day's calibration."""


def read_raw_drive(path: Path) -> KittiDrive:
    sweeps = numbered(path / "velodyne_points" / "data", ".bin")
    if not sweeps:
        raise ValueError(f"{path}/velodyne_points/data has no .bin file: download the synced and rectified drive")
    oxts = {number: np.loadtxt(file) for number, file in numbered(path / "oxts" / "data", ".txt").items()}
    tracklets = path / "tracklet_labels.xml"
    labels = _read_tracklets(tracklets) if tracklets.exists() else None
    return KittiDrive(sweeps, _read_stamps(path / "velodyne_points", sorted(sweeps)), labels, oxts, _read_mount(path))


def _read_stamps(folder: Path, numbers: list[int]) -> dict[int, int]:
    """A missing sweep keeps its line, blank or not, so lines go by frame number."""
    file = folder / "timestamps.txt"
    lines = [line.strip() for line in file.read_text(encoding="utf-8-sig").splitlines()] if file.exists() else []
    if numbers[-1] >= len(lines) or not all(lines[number] for number in numbers):
        return {number: (number + 1) * PERIOD for number in numbers}
    return {number: int(np.datetime64(lines[number], "ns").astype(np.int64)) for number in numbers}


def _read_mount(drive: Path) -> np.ndarray:
    for file in (folder / "calib_imu_to_velo.txt" for folder in (drive, drive.parent)):
        if file.exists():
            calibration = read_calibration(file)
            if not {"R", "T"} <= set(calibration):
                raise ValueError(f"{file} lacks its line R or T")
            return homogeneous(np.column_stack([calibration["R"].reshape(3, 3), calibration["T"]]))
    return _USUAL_IMU_TO_VELODYNE


def _read_tracklets(path: Path) -> dict[int, list[Detection]]:
    labels = defaultdict(list)
    try:
        for track, item in enumerate(ET.parse(path).iterfind("tracklets/item")):
            size, label = _numbers(item, "l", "w", "h"), known_label(item.findtext("objectType", ""))
            for number, pose in enumerate(item.iterfind("poses/item"), int(item.findtext("first_frame", ""))):
                x, y, bottom, yaw = _numbers(pose, "tx", "ty", "tz", "rz")
                box = Box.from_yaw((x, y, bottom + size[2] / 2), size, yaw)
                labels[number].append(Detection(box, label, id=str(track)))
    except (ET.ParseError, ValueError) as error:
        raise ValueError(f"{path} is not a file of tracklets: {error}") from error
    return labels


def _numbers(element: ET.Element, *names: str) -> list[float]:
    return [float(element.findtext(name, "")) for name in names]
