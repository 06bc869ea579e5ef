"""Labelled sweeps of random streets, from random places with random sensors."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from spac_core.geometry.boxes import yaw_rotation
from spac_core.simulate.street.layout import Street, random_street
from spac_core.simulate.street.plan import Stock
from spac_core.simulate.street.rig import Rig
from spac_core.simulate.street.scanning import (
    Conditions,
    MeshGroup,
    RoadUser,
    meshes_of,
    road_users,
    scan_street,
    scenery,
)

_ENDS = (-60.0, 60.0)
_MAX_RAYS = 110_000


@dataclass(frozen=True, eq=False)
class LabelledSweep:
    """Metres, with the sensor at the origin and z roughly up."""

    points: np.ndarray
    """(N, 3) float32."""
    owners: np.ndarray
    """(N,) indices into `users`, or the negative numbers of `scanning`."""
    users: list[RoadUser]


def random_sweeps(stock: Stock, count: int, rng: Generator) -> Iterator[LabelledSweep]:
    """`count` sweeps of one new street."""
    street = random_street(_ENDS, stock, rng)
    users = road_users(street)
    groups = [MeshGroup(scenery(street, rng) + meshes_of(users))]
    for _ in range(count):
        rig = Rig.random(stock, rng)
        pose = _standpoint(street, rig, rng)
        returns = scan_street(groups, users, rig, pose, Conditions.random(rng), rng, _MAX_RAYS)
        # Up is the robot's own, or with an IMU that of gravity.
        frame = np.eye(4)
        frame[:3, :3] = (pose[:3, :3] if rng.random() < 0.6 else np.eye(3)) @ yaw_rotation(rng.uniform(0, 2 * np.pi))
        frame[:3, 3] = (pose @ rig.sensors[0].mount)[:3, 3]
        points, back = (returns.points - frame[:3, 3]) @ frame[:3, :3], np.linalg.inv(frame)
        kept = slice(None)
        if rng.random() < 0.08:  # users crop sweeps to a region of interest
            kept = ((points[:, :2] > -rng.uniform(6, 40, 2)) & (points[:, :2] < rng.uniform(6, 40, 2))).all(axis=1)
        moved = [user._replace(pose=back @ user.pose) for user in users]
        yield LabelledSweep(points[kept].astype(np.float32), returns.owners[kept], moved)


def _standpoint(street: Street, rig: Rig, rng: Generator) -> np.ndarray:
    """(4, 4) a free place for the robot: mostly in a lane, if it is a car."""
    is_car = 1.45 < rig.sensors[0].mount[2, 3] < 3
    for _ in range(100):
        x, y, yaw = rng.uniform(-35, 35), rng.normal(0, 7), rng.uniform(0, 2 * np.pi)
        if is_car and rng.random() < 0.9:
            y, yaw = rng.choice(street.lanes) + rng.normal(0, 0.3), rng.normal(0, 0.05)
        if street.plan.is_free(x, y, yaw, np.array([2.8, 1.0] if is_car else [0.6, 0.6])):
            break
    return street.terrain.pose(x, y, yaw, wheelbase=2.7)
