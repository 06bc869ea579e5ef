"""A drive along a simulated street, with everything about it known."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spac_core.common.labels import UNKNOWN
from spac_core.geometry.boxes import Box, yaw_rotation
from spac_core.io.bag.drive import DriveFrame, write_drive_bag
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.simulate.lidar import LAYOUTS, Lidar
from spac_core.simulate.mesh import Mesh, cuboid, merge
from spac_core.simulate.raycast import Target
from spac_core.simulate.shapes import Shape, random_shape

FRAMES = 40
PERIOD = 0.1
"""Seconds."""
SPEED = 8.0
"""Metres a second, along odom's x."""
MOUNT = np.array([1.0, 0.0, 1.9])
"""The LiDAR in base_link, which is on the ground."""
RANGE = 70.0
CROP_RANGE, MIN_CROP_POINTS = 45.0, 20
SURFACE_POINTS = 2048
_START = 1_700_000_000 * 10**9
_RIGHT_KERB, _LEFT_KERB = -4.6, 8.2


@dataclass(frozen=True, eq=False)
class _RoadUser:
    label: str
    box: Box
    """In its own frame, like `surface`."""
    surface: np.ndarray
    target: Target
    start: np.ndarray
    yaw: float
    speed: float

    def pose(self, seconds: float) -> np.ndarray:
        """(4, 4) in odom."""
        return _pose(self.start + yaw_rotation(self.yaw)[:, 0] * self.speed * seconds, self.yaw)


def write_drive(
    path: Path, frames: int = FRAMES, seed: int = 0, progress: Callable[[int], None] = lambda _: None
) -> None:
    """Write a drive as a ROS 2 bag with /sweep, /crops, /labels, /truth and tf, at 10 Hz."""
    write_drive_bag(simulate_drive(frames, seed), path, "drive", progress=progress)


def simulate_drive(frames: int = FRAMES, seed: int = 0, layout: str = "64 beams, downward") -> Iterator[DriveFrame]:
    """`layout` names one of the simulator's LiDARs."""
    rng = np.random.default_rng(seed)
    ends = (-30.0, SPEED * PERIOD * frames + 45.0)
    scenery, users = Target(_scenery(ends, rng)), list(_road_users(ends, rng))
    lidar = Lidar(LAYOUTS[layout])
    for number in range(frames):
        seconds = number * PERIOD
        pose = _pose(np.array([SPEED * seconds, 0.0, 0.0]), 0.04 * np.sin(seconds))
        from_odom = np.linalg.inv(pose @ _pose(MOUNT))
        placed = {index: from_odom @ user.pose(seconds) for index, user in enumerate(users)}
        placed = {index: place for index, place in placed.items() if np.hypot(*place[:2, 3]) < RANGE}
        sweep, owners = _scan(lidar, scenery, from_odom, users, placed, rng)
        frame = DriveFrame(_START + round(seconds * 1e9), sweep, pose=pose, mount=_pose(MOUNT))
        yield _with_truth(frame, owners, users, placed)


def _scenery(ends: tuple[float, float], rng: np.random.Generator) -> Mesh:
    """The road, and on each side a pavement with clutter behind it."""
    back, front = ends[0] - RANGE, ends[1] + RANGE
    meshes = [cuboid((back, -RANGE, -1), (front, RANGE, 0))]
    for kerb, side in ((_RIGHT_KERB, -1), (_LEFT_KERB, 1)):
        meshes.append(cuboid((back, kerb, 0), (front, side * RANGE, 0.12)))
        for x, shape in _row(ends, lambda: random_shape(UNKNOWN, rng), (2, 8), rng):
            meshes.append(shape.mesh.moved((x, kerb + side * (2.5 + shape.box.size[1] / 2 + rng.uniform(0, 3)), 0.1)))
    return merge(meshes)


def _road_users(ends: tuple[float, float], rng: np.random.Generator) -> Iterator[_RoadUser]:
    def vehicle() -> Shape:
        return random_shape("large_vehicle" if rng.random() < 0.08 else "vehicle", rng)

    # What, where across the street, facing, speed, and the gaps between them.
    rows = [
        (vehicle, (_RIGHT_KERB + 1.3, 0.0), 0.0, 0.0, (1, 10)),
        (vehicle, (_LEFT_KERB - 1.3, 0.0), np.pi, 0.0, (2, 16)),
        (vehicle, (3.5, 0.0), np.pi, 7.0, (15, 40)),
        (lambda: random_shape("pedestrian", rng), (_RIGHT_KERB - 1.3, 0.12), 0.0, 1.3, (25, 60)),
    ]
    for draw, (y, z), yaw, speed, gaps in rows:
        for x, shape in _row(ends, draw, gaps, rng):
            target, turn = Target(shape.mesh), 0.0 if speed else rng.normal(0, 0.03)
            surface = target.surface(SURFACE_POINTS, rng)[0]
            yield _RoadUser(shape.label, shape.box, surface, target, np.array([x, y, z]), yaw + turn, speed)


def _row(
    ends: tuple[float, float], draw: Callable[[], Shape], gaps: tuple[float, float], rng: np.random.Generator
) -> Iterator[tuple[float, Shape]]:
    """Shapes one behind another, each with the x of its centre."""
    x = ends[0]
    while (x := x + rng.uniform(*gaps)) < ends[1]:
        shape = draw()
        yield x + shape.box.size[0] / 2, shape
        x += shape.box.size[0]


def _scan(
    lidar: Lidar,
    scenery: Target,
    from_odom: np.ndarray,
    users: list[_RoadUser],
    placed: dict[int, np.ndarray],
    rng: np.random.Generator,
) -> tuple[Cloud, np.ndarray]:
    """A sweep, and the (N,) road user that each point is on, or -1. Poses are in the LiDAR's frame."""
    rays, errors = lidar.rays(rng)
    ranges, facing, owners = np.full(len(rays), RANGE), np.zeros(len(rays)), np.full(len(rays), -1)
    for owner, pose in {-1: from_odom, **placed}.items():
        target, rows = scenery, np.arange(len(rays))
        if owner >= 0:
            target, box = users[owner].target, users[owner].box.transformed(pose)
            rows = np.flatnonzero(box.centre @ box.centre - (rays @ box.centre) ** 2 < box.size @ box.size / 3)
        hits = target.cast(-pose[:3, 3] @ pose[:3, :3], rays[rows] @ pose[:3, :3], rng.random(len(rows)) < 0.8)
        nearer = hits.ranges < ranges[rows]
        rows = rows[nearer]
        ranges[rows], facing[rows], owners[rows] = hits.ranges[nearer], hits.facing[nearer], owner
    kept = (ranges < RANGE) & (rng.random(len(rays)) < 0.95)
    points = (rays * (ranges + errors)[:, None])[kept].astype(np.float32)
    return Cloud(points, {"intensity": facing[kept].astype(np.float32)}), owners[kept]


def _with_truth(
    frame: DriveFrame, owners: np.ndarray, users: list[_RoadUser], placed: dict[int, np.ndarray]
) -> DriveFrame:
    labels = [Detection(users[i].box.transformed(pose), users[i].label, id=str(i)) for i, pose in placed.items()]
    near = [index for index, pose in placed.items() if np.hypot(*pose[:2, 3]) < CROP_RANGE]
    seen = [index for index in near if np.count_nonzero(owners == index) >= MIN_CROP_POINTS]
    sweep = Cloud(frame.sweep.points, {**frame.sweep.fields, "instance": owners.astype(np.int32)})
    surfaces = [users[index].surface @ placed[index][:3, :3].T + placed[index][:3, 3] for index in seen]
    truth = Cloud(
        np.reshape(surfaces, (-1, 3)).astype(np.float32),
        {"instance": np.repeat(np.array(seen, np.int32), SURFACE_POINTS)},
    )
    return replace(frame, labels=labels, crops=sweep.take(np.flatnonzero(np.isin(owners, seen))), truth=truth)


def _pose(position: np.ndarray, yaw: float = 0.0) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = yaw_rotation(yaw), position
    return pose
