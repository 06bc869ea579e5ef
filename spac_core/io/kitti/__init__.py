"""KITTI's raw, tracking and object layouts, as frames of a drive."""

from pathlib import Path

from spac_core.io.kitti.benchmarks import read_object_set, read_tracking_sequence
from spac_core.io.kitti.drive import KittiDrive
from spac_core.io.kitti.raw import read_raw_drive

LABELLED_FIELD_OF_VIEW = 80.0
"""Degrees: only what the front camera saw was labelled."""


def open_kitti(path: Path, sequence: str | None = None) -> KittiDrive:
    """The drive in the folder `path`, or the only one a level or two below it. Raises ValueError with the choices."""
    if not path.is_dir():
        raise FileNotFoundError(f"{path} is not a folder")
    path = path.resolve()
    if path.parent.name == "velodyne":
        return read_tracking_sequence(path.parents[1], path.name)
    if (path / "training").is_dir():
        path /= "training"
    if any(path.glob("velodyne/*.bin")):
        return read_object_set(path)
    if sequences := sorted({file.parent.name for file in path.glob("velodyne/*/*.bin")}):
        chosen = sequences if sequence is None else [name for name in sequences if name == sequence.zfill(4)]
        if len(chosen) != 1:
            raise ValueError(f"choose a sequence with --sequence: {' '.join(sequences)}")
        return read_tracking_sequence(path, chosen[0])
    drives = sorted(found.parent for depth in range(3) for found in path.glob("*/" * depth + "velodyne_points"))
    if len(drives) > 1:
        raise ValueError(f"choose one of these drives: {', '.join(map(str, drives))}")
    if not drives:
        raise ValueError(f"{path} holds neither velodyne_points/ (a raw drive) nor velodyne/ (object or tracking)")
    return read_raw_drive(drives[0])
