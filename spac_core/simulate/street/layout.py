"""Random streets, laid out in strips from the centre line outwards."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from spac_core.simulate.draws import log_uniform, weighted_choice
from spac_core.simulate.mesh import Material
from spac_core.simulate.shapes import buildings, furniture, vegetation
from spac_core.simulate.shapes.clutter import THINGS
from spac_core.simulate.street.plan import Mix, Plan, Stock
from spac_core.simulate.street.terrain import Relief, Terrain

_HALF_WIDTH = 70.0
"""Metres of ground on each side of the centre line."""
_BEYOND_ENDS = 40.0
"""Metres of bare ground before and after what is furnished."""

_TRAFFIC: Mix = {"vehicle": 1, "large_vehicle": 0.17, "cyclist": 0.08}
_PARKED: Mix = {"vehicle": 1, "large_vehicle": 0.04, furniture.trailer: 0.03, furniture.crate: 0.03}
_ANYTHING: Mix = dict(THINGS.items())
_SMALL: Mix = {
    furniture.pole: 14,
    furniture.bollards: 6,
    furniture.signboard: 8,
    furniture.wheelie_bins: 4,
    furniture.cone: 2,
    furniture.crate: 4,
    furniture.bench: 3,
    furniture.parked_cycles: 5,
    furniture.cafe_table: 2,
    furniture.chair: 1,
    furniture.junk: 5,
    vegetation.shrub: 9,
    vegetation.tree: 8,
    vegetation.bush: 3,
    furniture.road_sign: 10,
    furniture.pillar: 6,
}
_PLANTS: Mix = {
    vegetation.bush: 5,
    vegetation.tree: 4,
    vegetation.shrub: 6,
    vegetation.topiary: 2,
    vegetation.weeds: 3,
    vegetation.hedge: 1,
    vegetation.mound: 1,
}
_BOUNDARIES: Mix = {vegetation.hedge: 4, buildings.wall: 3, buildings.fence: 2, buildings.garden_wall: 3}
_DIVIDERS: Mix = {buildings.guard_rail: 4, buildings.barrier: 2, buildings.fence: 1, furniture.cone: 0.5}
_BUILDINGS: Mix = {buildings.house: 5, buildings.facade: 1, buildings.wall: 0.5}


@dataclass(frozen=True, eq=False)
class Street:
    terrain: Terrain
    plan: Plan
    lanes: list[float]
    """The y of each lane's middle. The first is the innermost on the right."""


class _Side:
    """One half of a street. Each method adds a strip outside the last."""

    def __init__(self, plan: Plan, sign: int) -> None:
        self.plan, self.sign, self.rng = plan, sign, plan.rng
        self.corners = [(0.0, 0.0, Material.ROAD)]
        """Distance from the centre line, height, and the material on the inner side."""
        self.lanes: list[float] = []
        self.facing = 0.0 if sign > 0 else np.pi
        """The yaw that turns a building's front to the road."""

    @property
    def edge(self) -> float:
        return self.sign * self.corners[-1][0]

    def strip(self, width: float, rise: float = 0.0, material: Material = Material.ROAD) -> tuple[float, float]:
        """Add bare ground, and return the y of its inner and outer edge."""
        inner, (distance, height, _) = self.edge, self.corners[-1]
        self.corners.append((distance + width, height + rise, material))
        return inner, self.edge

    def carriageway(self, lanes: int, keep_clear: bool) -> None:
        rng, camber = self.rng, self.rng.uniform(0, 0.035)
        for lane in range(lanes):
            width = rng.uniform(2.8, 3.8)
            self.lanes.append(y := float(np.mean(self.strip(width, -camber * width))))
            if keep_clear and not lane:
                self.plan.reserve(0, y, 0, np.array([1e4, 1.1]))
            longest, speed = log_uniform(rng, 10, 200), -self.sign * rng.uniform(4, 9)
            self.plan.row(_TRAFFIC, y, (0.8, longest), np.pi - self.facing, speed=speed)

    def cycle_lane(self) -> None:
        y, speed = float(np.mean(self.strip(1.4))), -self.sign * 4.0
        self.plan.row({"cyclist": 1}, y, (1, log_uniform(self.rng, 30, 150)), np.pi - self.facing, speed=speed)

    def parking(self) -> None:
        band = self.strip(self.rng.uniform(1.9, 2.5))
        self.plan.row(_PARKED, float(np.mean(band)), (0.25, log_uniform(self.rng, 2, 50)), np.pi - self.facing)
        self.plan.people(band, 50)

    def bays(self) -> None:
        yaw = np.pi / 2 if self.rng.random() < 0.7 else self.rng.uniform(0.7, 1.2)
        band = self.strip(self.rng.uniform(4.8, 5.5))
        self.plan.row({"vehicle": 1}, float(np.mean(band)), (0.3, log_uniform(self.rng, 3, 30)), yaw)
        self.plan.people(band, 60)

    def aisle(self) -> None:
        band = self.strip(self.rng.uniform(4, 7))
        self.plan.scatter({"vehicle": 1, furniture.pole: 1, furniture.junk: 0.5}, band, 30)

    def kerb(self) -> None:
        self.strip(0.03, self.rng.uniform(0.03, 0.2))

    def pavement(self) -> None:
        inner, outer = self.strip(log_uniform(self.rng, 1.3, 6), self.rng.uniform(0, 0.08))
        self.plan.row(_SMALL, inner, (0.5, log_uniform(self.rng, 8, 50)), side=self.sign)
        self.plan.row(_SMALL, outer, (0.5, log_uniform(self.rng, 12, 80)), side=-self.sign)
        self.plan.people((inner, outer - self.sign * 0.25), log_uniform(self.rng, 7, 90))
        self.plan.scatter({"cyclist": 1, "vehicle": 0.5}, (inner, outer), 70)

    def verge(self) -> None:
        band = self.strip(log_uniform(self.rng, 0.6, 5), self.rng.normal(0, 0.1), Material.GRASS)
        kind = weighted_choice(self.rng, {vegetation.tree: 3, furniture.bollards: 1, furniture.pole: 1})
        self.plan.row({kind: 1}, float(np.mean(band)), (3, log_uniform(self.rng, 10, 60)))
        self.plan.scatter(
            {**_PLANTS, furniture.signboard: 3, furniture.road_sign: 6}, band, log_uniform(self.rng, 4, 50)
        )

    def divider(self) -> None:
        kind = weighted_choice(self.rng, _DIVIDERS)
        self.plan.row({kind: 1}, float(np.mean(self.strip(0.9))), (0, log_uniform(self.rng, 0.1, 15)), self.facing)

    def ditch(self) -> None:
        depth = self.rng.uniform(0.3, 1.5)
        for rise in (-depth, 0, depth * self.rng.uniform(0.6, 1.2)):
            band = self.strip(depth * log_uniform(self.rng, 0.3, 2), rise, Material.GRASS)
        self.plan.scatter({vegetation.weeds: 1}, band, log_uniform(self.rng, 3, 50))

    def bank(self) -> None:
        rise = log_uniform(self.rng, 0.5, 5) * self.rng.choice([-1, 1, 1])
        band = self.strip(abs(rise) * log_uniform(self.rng, 0.7, 5), rise, Material.GRASS)
        self.plan.scatter(_PLANTS, band, log_uniform(self.rng, 2, 30))

    def boundary(self) -> None:
        mix = _BOUNDARIES if self.rng.random() < 0.7 else {weighted_choice(self.rng, _BOUNDARIES): 1}
        self.plan.row(mix, self.edge, (0, log_uniform(self.rng, 0.5, 10)), self.facing, side=self.sign)
        self.strip(0.6, self.rng.uniform(0, 0.9) * (self.rng.random() < 0.2))

    def gardens(self) -> None:
        band = self.strip(self.rng.uniform(2, 9), self.rng.normal(0, 0.25), Material.GRASS)
        self.plan.scatter({"vehicle": 1}, band, 25)
        self.plan.scatter(_PLANTS, band, log_uniform(self.rng, 2.5, 12))
        self.plan.scatter(_ANYTHING, band, log_uniform(self.rng, 5, 20))
        self.plan.scatter({vegetation.shrub: 2, furniture.pillar: 1}, band, log_uniform(self.rng, 3, 30))

    def square(self) -> None:
        band = self.strip(self.rng.uniform(5, 20), self.rng.normal(0, 0.15))
        self.plan.scatter(_TRAFFIC, band, log_uniform(self.rng, 8, 60))
        self.plan.scatter(_ANYTHING, band, log_uniform(self.rng, 2, 12))
        self.plan.people(band, log_uniform(self.rng, 4, 40))

    def wood(self) -> None:
        width = self.rng.uniform(4, 20)
        band = self.strip(width, width * self.rng.normal(0, 0.08), Material.GRASS)
        self.plan.scatter(_PLANTS, band, log_uniform(self.rng, 1, 10))

    def houses(self) -> None:
        gaps = (0, log_uniform(self.rng, 0.5, 20))
        self.plan.row(_BUILDINGS, self.edge, gaps, self.facing, side=self.sign)
        self.plan.scatter({**_ANYTHING, "vehicle": 30}, self.strip(12), 10)


_Strips = tuple[tuple[Callable[[_Side], None], float], ...]
# Each strip outside the carriageway, with the chance that a street of this kind has it.
# fmt: off
_SETTINGS: dict[str, _Strips] = {
    "town": ((_Side.cycle_lane, 0.3), (_Side.parking, 0.7), (_Side.kerb, 0.9), (_Side.pavement, 1),
             (_Side.square, 0.15), (_Side.boundary, 0.15), (_Side.houses, 1)),
    "suburb": ((_Side.cycle_lane, 0.15), (_Side.parking, 0.6), (_Side.kerb, 0.8), (_Side.verge, 0.35),
               (_Side.pavement, 0.7), (_Side.boundary, 0.85), (_Side.gardens, 0.9), (_Side.houses, 0.9)),
    "country": ((_Side.parking, 0.15), (_Side.divider, 0.45), (_Side.verge, 0.7), (_Side.ditch, 0.4),
                (_Side.bank, 0.55), (_Side.boundary, 0.25), (_Side.wood, 0.85), (_Side.houses, 0.15)),
    "car park": ((_Side.kerb, 0.3), (_Side.verge, 0.3), (_Side.bays, 1), (_Side.boundary, 0.3), (_Side.bays, 0.5),
                 (_Side.aisle, 0.7), (_Side.bays, 0.3), (_Side.wood, 0.4), (_Side.houses, 0.5)),
    "yard": ((_Side.divider, 0.3), (_Side.kerb, 0.4), (_Side.square, 1), (_Side.boundary, 0.4), (_Side.bank, 0.2),
             (_Side.houses, 0.7)),
}
# fmt: on
_SHARES = {"town": 0.25, "suburb": 0.28, "country": 0.22, "car park": 0.12, "yard": 0.13}


def random_street(
    ends: tuple[float, float],
    stock: Stock,
    rng: Generator,
    setting: str | None = None,
    roughness: float = 1.0,
    for_driving: bool = False,
) -> Street:
    """A street that is furnished between two values of x.

    `setting` is town, suburb, country, car park or yard. `roughness` scales its hills and bends. `for_driving` keeps
    the first lane empty between rows of parked cars, and leaves out cross traffic.
    """
    plan = Plan(ends, stock, rng)
    if not for_driving and rng.random() < 0.4:
        _junction(plan, rng)
    right, left = _Side(plan, -1), _Side(plan, 1)
    chosen = setting or weighted_choice(rng, _SHARES)
    for side in (right, left):
        if side is left and not for_driving and rng.random() < 0.2:
            weighted_choice(rng, {_Side.divider: 1, _Side.verge: 1})(side)
        lanes = int(rng.choice([0, 1, 2, 3], p=[0.15, 0.55, 0.24, 0.06]))
        side.carriageway(max(lanes, side is right or for_driving), keep_clear=for_driving and side is right)
        for add, chance in _SETTINGS[chosen]:
            if rng.random() < chance or (for_driving and add is _Side.parking):
                add(side)
        width = max(_HALF_WIDTH - abs(side.edge), 1)
        plan.scatter(_PLANTS, side.strip(width, width * roughness * rng.normal(0, 0.03), Material.GRASS), 6)
        if not setting and rng.random() < 0.35:
            chosen = weighted_choice(rng, _SHARES)
    if not for_driving:
        plan.people((right.lanes[-1], (left.lanes or [0])[-1]), 60)
        plan.scatter({"vehicle": 2, "cyclist": 1, furniture.cone: 1, buildings.barrier: 0.3}, (-6, 6), 40)
        plan.scatter(_SMALL, (-12, 12), 12)

    outwards = [(y, z, material) for (y, z, _), (*_, material) in zip(left.corners, left.corners[1:] * 2, strict=False)]
    section = np.array([(-y, z, material) for y, z, material in right.corners[:0:-1]] + outwards)
    relief = Relief.random((ends[0] - _BEYOND_ENDS, ends[1] + _BEYOND_ENDS), rng, roughness)
    return Street(Terrain(relief, section), plan, right.lanes + left.lanes)


def _junction(plan: Plan, rng: Generator) -> None:
    """A side road with its traffic, on which nothing else is built."""
    x = rng.uniform(*plan.ends) / 2
    for lane in (-1, 1):
        for y in rng.uniform(-40, 40, rng.integers(6)):
            plan.put(plan.stock.draw(_TRAFFIC), x + 1.8 * lane, y, lane * np.pi / 2 + rng.normal(0, 0.1))
    plan.reserve(x, 0, 0, np.array([3.5, _HALF_WIDTH]))
