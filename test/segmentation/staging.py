"""Small simulated scenes, each arranged to show one difficulty."""

from dataclasses import dataclass

import numpy as np

from spac_core.geometry.overlap import box_iou
from spac_core.simulate.lidar import LAYOUTS, Lidar
from spac_core.simulate.mesh import Material
from spac_core.simulate.shapes import random_shape
from spac_core.simulate.street.rig import Rig, Sensor
from spac_core.simulate.street.scanning import GROUND, Conditions, MeshGroup, RoadUser, meshes_of, scan_street
from spac_core.simulate.street.terrain import Relief, Terrain

FLAT = [(-60, 0), (60, 0)]
CARS = [("vehicle", 9, 3, 0), ("vehicle", 15, -3, 0.1), ("vehicle", -10, -3, 0), ("vehicle", 22, 3, 3.1)]


@dataclass
class Staged:
    points: np.ndarray
    owners: np.ndarray
    users: list

    def found(self, scene):
        """For each road user, how many of the scene's objects are it."""
        return [sum(self._is(result, user) for result in scene.objects) for user in self.users]

    def _is(self, result, user):
        if user.shape.label in ("pedestrian", "cyclist"):
            return result.label == user.shape.label and np.hypot(*(result.box.centre - user.box.centre)[:2]) < 0.25
        return result.label == user.shape.label and box_iou(result.box, user.box) > 0.55


def stage(placed=CARS, grade=0.0, section=FLAT, conditions=Conditions(), seed=0, layout="64 beams", height=1.8):  # noqa: B008
    """Road users, as a label or a shape with x, y and yaw. The road has its `grade` from 4 m ahead of the sensor."""
    rng, stations = np.random.default_rng(seed), np.arange(-60.0, 61, 2)
    relief = Relief(stations, grade * (stations - 4).clip(0), 0 * stations, 0.0, np.zeros((1, 4)))
    terrain = Terrain(relief, np.array([(y, z, Material.ROAD) for y, z in section]))
    users = [
        RoadUser(random_shape(what, rng) if isinstance(what, str) else what, terrain.pose(x, y, yaw, 2.7), 0)
        for what, x, y, yaw in placed
    ]
    mount = np.eye(4)
    mount[2, 3] = height
    rig, group = Rig([Sensor(Lidar(LAYOUTS[layout]), mount)]), MeshGroup([(terrain.mesh(), GROUND), *meshes_of(users)])
    points, owners, _ = scan_street([group], users, rig, np.eye(4), conditions, rng)
    moved = [user._replace(pose=np.linalg.inv(mount) @ user.pose) for user in users]
    return Staged((points - mount[:3, 3]).astype(np.float32), owners, moved)
