"""KITTI's cars as PCN packs them: a crop and a box for each car in each frame, and a list of crops for each car."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spac_core.common.files import atomic_path
from spac_core.common.progress import log, tracked
from spac_core.data.shapes.packed import read_all, require_files
from spac_core.geometry.boxes import yaw_rotation
from spac_core.io.cloud import Cloud
from spac_core.io.formats import read_cloud, write_cloud
from spac_core.io.kitti import open_kitti

_PCN_CORNERS = [2, 0, 4, 6, 3, 1, 5, 7]
"""PCN's order of `Box.corners`: from its corner 0 to its corner 3 is from back to front."""
_NAME = re.compile(r"frame_(\d+)_car_(\d+)")


class KittiCars(NamedTuple):
    crops: dict[str, np.ndarray]
    """By name, (N, 3) points about the box's centre, in box lengths, with +x to the front and y up."""
    steps: list[list[tuple[str, str]]]
    """For each car, the pairs of its crops that are one frame apart."""


def is_packed(root: Path) -> bool:
    return (root / "cars").is_dir()


def read_cars(root: Path) -> KittiCars:
    frames = {path.stem: int(name[1]) for path in (root / "cars").glob("*.pcd") if (name := _NAME.fullmatch(path.stem))}
    names = sorted(frames, key=lambda name: (frames[name], name))
    clouds, boxes = [root / f"cars/{name}.pcd" for name in names], [root / f"bboxes/{name}.txt" for name in names]
    require_files(boxes)
    read = list(read_all(clouds, lambda path: read_cloud(path).points)), list(read_all(boxes, _read_corners))
    crops = {name: _normalised(points, box) for name, points, box in zip(names, *read, strict=True) if len(points)}
    if not crops:
        raise ValueError(f"{root}/cars holds no frame_F_car_C.pcd with a point in it")
    tracks = [set(path.read_text("utf-8-sig", "replace").split()) for path in sorted(root.glob("tracklets/*.txt"))]
    if lacking := set(names).union(*tracks) - set(crops):
        log.warning(f"{len(lacking):,} crops are empty or absent, such as {min(lacking)}; they are not scored")
    by_frame = [{frames[name]: name for name in sorted(track & set(crops))} for track in tracks]
    return KittiCars(crops, [[(car[n], car[n + 1]) for n in car if n + 1 in car] for car in by_frame])


def pack_drive(drive: Path, root: Path) -> None:
    """Cut the labelled cars and vans out of a KITTI drive, and write them to `root` as PCN would."""
    frames = open_kitti(drive)
    if frames.labels is None:
        raise ValueError(f"{drive} has no labels: download the drive's tracklet_labels.xml too")
    tracks = defaultdict(list)
    for number, frame in zip(sorted(frames.sweeps), tracked(frames, "Cutting sweeps", len(frames)), strict=True):
        for car in frames.labels.get(number, []):
            if car.label == "vehicle" and len(points := frame.sweep.points[car.box.contains(frame.sweep.points)]):
                name = f"frame_{number}_car_{car.id}"
                tracks[car.id].append(name)
                write_cloud(Cloud(points), root / f"cars/{name}.pcd")
                with atomic_path(root / f"bboxes/{name}.txt") as temporary:
                    np.savetxt(temporary, car.box.corners()[_PCN_CORNERS])
    if not tracks:
        raise ValueError(f"no labelled car of {drive} holds a point")
    for track, names in tracks.items():
        with atomic_path(root / f"tracklets/tracklet_{track}.txt") as temporary:
            temporary.write_text("".join(f"{name}\n" for name in names))


def _read_corners(path: Path) -> np.ndarray:
    corners = np.array(path.read_text(encoding="utf-8-sig").split(), float)
    if corners.size != 24 or not np.isfinite(corners).all() or (corners[:2] == corners[9:11]).all():
        raise ValueError("it does not hold the 8 corners of a box, as lines of x y z")
    return corners.reshape(8, 3)


def _normalised(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    centre, (x, y, _) = (corners.min(axis=0) + corners.max(axis=0)) / 2, corners[3] - corners[0]
    local = (points - centre) @ yaw_rotation(np.arctan2(y, x)) / np.hypot(x, y)
    return local[:, [0, 2, 1]].astype(np.float32)
