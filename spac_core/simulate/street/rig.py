"""Where a robot's LiDARs are, and what of the robot they see."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from spac_core.simulate.draws import log_uniform
from spac_core.simulate.lidar import LAYOUTS, Lidar
from spac_core.simulate.mesh import Mesh, cuboid, merge, tube
from spac_core.simulate.street.plan import Stock

MAX_HEIGHT = 8.0
"""Metres: a roadside mast."""


@dataclass(frozen=True, eq=False)
class Sensor:
    lidar: Lidar
    mount: np.ndarray
    """(4, 4) in the robot's frame, which is on the ground."""
    field_of_view: float = 2 * np.pi
    """Radians about its x axis."""
    ranges: tuple[float, float] = (0.5, 100.0)
    """Metres."""


@dataclass(frozen=True, eq=False)
class Rig:
    sensors: list[Sensor]
    """Their returns are merged, about the first one's position."""
    body: Mesh | None = None

    @classmethod
    def random(cls, stock: Stock, rng: Generator) -> Rig:
        """On a car, on a small robot or on a mast."""
        u, draw, body = rng.uniform, rng.random(), None
        if draw < 0.7:
            height = u(1.5, 2.3)
            if rng.random() < 0.4:
                car = stock.draw({"vehicle": 1}).shape
                body, height = car.mesh.moved((-u(-0.3, 1), 0, 0)), car.box.size[2] + u(0.2, 0.6)
        elif draw < 0.88:
            height = log_uniform(rng, 0.3, 1.6)
            body = _chassis(height, rng) if rng.random() < 0.5 else None
        else:
            height = u(2.3, MAX_HEIGHT)
        pitch = u(0, 0.06) * height if height > 3 else rng.normal(0, 0.01)
        sensors = [_sensor(np.array([0, 0, height]), pitch, rng)]
        if rng.random() < 0.06:  # stacked, so that their beams interleave
            sensors.append(replace(sensors[0], mount=_mount(np.array([0, 0, height + 0.12]), u(-0.03, 0.03), rng)))
        elif rng.random() < 0.08:
            places = u((-1, -1, 0.5 * height), (2.5, 1, height), (rng.integers(1, 3), 3))
            sensors += [_sensor(place, u(0, 0.3), rng) for place in places]
        return cls(sensors, body)


def _sensor(position: np.ndarray, pitch: float, rng: Generator) -> Sensor:
    lidar = Lidar.random(rng)
    if rng.random() < 0.3:  # the commonest sensors are also the sparsest and the lowest-looking
        layout = LAYOUTS[str(rng.choice(["16 beams", "64 beams, downward"]))]
        lidar = replace(lidar, elevations=layout + rng.uniform(-0.01, 0.01))
    narrow = rng.random() < (0.6 if lidar.scatter == 1 else 0.1)
    ranges = log_uniform(rng, 0.3, 3), rng.uniform(45, 130)
    return Sensor(lidar, _mount(position, pitch, rng), rng.uniform(1.2, 3.2) if narrow else 2 * np.pi, ranges)


def _mount(position: np.ndarray, pitch: float, rng: Generator) -> np.ndarray:
    mount = np.eye(4)
    mount[:3] = np.column_stack([Rotation.from_euler("xy", [rng.normal(0, 0.01), pitch]).as_matrix(), position])
    return mount


def _chassis(height: float, rng: Generator) -> Mesh:
    """A deck under the sensor, with a few posts that stand in its view."""
    low, high = -rng.uniform(0.2, (1.5, 0.6)), rng.uniform(0.2, (0.8, 0.6))
    deck = cuboid((*low, 0.1), (*high, height * rng.uniform(0.5, 0.85)))
    feet = rng.uniform(low, (-0.15, high[1]), (rng.integers(4), 2))
    return merge([deck, *(tube((*foot, 0.2), (*foot, height + 0.4), rng.uniform(0.01, 0.06)) for foot in feet)])
