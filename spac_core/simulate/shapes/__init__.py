"""Random road users, and the things that stand beside a road."""

from dataclasses import dataclass

import numpy as np

from spac_core.geometry.boxes import Box
from spac_core.simulate.mesh import Material, Mesh
from spac_core.simulate.shapes import cars, clutter, people, trucks

_MAKERS = {
    "vehicle": cars.car,
    "large_vehicle": trucks.large_vehicle,
    "pedestrian": people.pedestrian,
    "cyclist": people.cyclist,
    "unknown": clutter.clutter,
}


@dataclass(frozen=True, eq=False)
class Shape:
    """A mesh that stands on z = 0, faces +x, and is centred on the z axis."""

    mesh: Mesh
    label: str
    box: Box

    @classmethod
    def of(cls, mesh: Mesh, label: str) -> "Shape":
        solid = mesh.corners[mesh.materials != Material.TRIM].reshape(-1, 3)
        low, high = solid.min(axis=0), solid.max(axis=0)
        middle = (low + high) / 2
        return cls(mesh.moved(-middle * (1, 1, 0)), label, Box(middle * (0, 0, 1), high - low))


def random_shape(label: str, rng: np.random.Generator) -> Shape:
    """A new shape with one of the completer's labels; "unknown" gives clutter."""
    return Shape.of(_MAKERS[label](rng), label)
