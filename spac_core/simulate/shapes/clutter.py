"""Things beside a road that must never be completed. Many are the size of a car or a person on purpose."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from spac_core.simulate.mesh import Mesh, merge
from spac_core.simulate.shapes import buildings, furniture, vegetation

Maker = Callable[[Generator], Mesh]

THINGS: dict[Maker, float] = {
    buildings.wall: 14,
    buildings.facade: 10,
    buildings.fence: 6,
    buildings.garden_wall: 4,
    buildings.guard_rail: 2,
    buildings.barrier: 5,
    vegetation.hedge: 9,
    vegetation.bush: 9,
    vegetation.tree: 8,
    vegetation.mound: 4,
    vegetation.shrub: 7,
    vegetation.topiary: 4,
    vegetation.weeds: 3,
    furniture.pole: 10,
    furniture.bollards: 7,
    furniture.crate: 9,
    furniture.bench: 4,
    furniture.parked_cycles: 6,
    furniture.cone: 4,
    furniture.wheelie_bins: 4,
    furniture.chair: 3,
    furniture.cafe_table: 2,
    furniture.signboard: 5,
    furniture.road_sign: 6,
    furniture.pillar: 4,
    furniture.trailer: 4,
    furniture.junk: 8,
}
"""How often each is drawn."""


def clutter(rng: Generator) -> Mesh:
    """One thing, or a few close enough to fall into one cluster."""
    shares = np.array(list(THINGS.values()))
    makers = rng.choice(len(shares), rng.choice([1, 2, 3], p=[0.62, 0.26, 0.12]), p=shares / shares.sum())
    first, *others = (list(THINGS)[maker](rng) for maker in makers)
    anchors = first.corners[rng.integers(len(first.corners), size=len(others)), 0] * (1, 1, 0)
    shifts = anchors + rng.normal(0, 0.5, anchors.shape) * (1, 1, 0)
    yaws = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)], len(others))
    return merge([first, *(other.moved(shift, yaw) for other, shift, yaw in zip(others, shifts, yaws, strict=True))])
