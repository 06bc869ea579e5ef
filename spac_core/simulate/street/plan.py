"""A street's plan: what stands where, with no road user inside anything else. All is in street coordinates."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from spac_core.common.labels import UNKNOWN
from spac_core.simulate.draws import weighted_choice
from spac_core.simulate.mesh import Material
from spac_core.simulate.shapes import Shape, random_shape
from spac_core.simulate.shapes.clutter import Maker

Kind = str | Maker
"""A road user's label, or what makes a piece of clutter."""
Mix = Mapping[Kind, float]
"""How often each kind is drawn."""

_HEADROOM = 1.9
"""Metres: what is higher may hang over a road user."""


@dataclass(frozen=True, eq=False)
class Item:
    shape: Shape
    footprint: np.ndarray
    """(2, 2) the middle and half the size of what it takes of the ground, in its own frame."""

    @classmethod
    def of(cls, shape: Shape) -> Item:
        corners, leaves = shape.mesh.corners, shape.mesh.materials == Material.LEAF
        low = corners[..., 2].min(axis=1) < _HEADROOM
        # Leaves give way, so a car may be parked against a hedge.
        outline = np.concatenate([corners[low & ~leaves].reshape(-1, 3), 0.85 * corners[low & leaves].mean(axis=1)])
        least, most = (outline[:, :2].min(axis=0), outline[:, :2].max(axis=0)) if len(outline) else np.zeros((2, 2))
        return cls(shape, np.array([most + least, most - least]) / 2)


class Stock:
    """Shapes to furnish streets with. They take long to make, so each is used several times."""

    def __init__(self, rng: Generator) -> None:
        self._rng = rng
        self._made: dict[Kind, list[Item]] = defaultdict(list)

    def draw(self, mix: Mix) -> Item:
        kind = weighted_choice(self._rng, mix)
        made = self._made[kind]
        if self._rng.random() * (len(made) + 8) >= 8 + 0.1 * len(made):
            return made[self._rng.integers(len(made))]
        shape = random_shape(kind, self._rng) if isinstance(kind, str) else Shape.of(kind(self._rng), UNKNOWN)
        made.append(Item.of(shape))
        return made[-1]


@dataclass(frozen=True, eq=False)
class Placed:
    shape: Shape
    x: float
    y: float
    yaw: float
    speed: float = 0.0
    """Metres a second, along x."""


class Plan:
    def __init__(self, ends: tuple[float, float], stock: Stock, rng: Generator) -> None:
        self.ends, self.stock, self.rng = ends, stock, rng
        self.placed: list[Placed] = []
        self._taken = np.empty((0, 7))
        """Rectangles: x, y, the cosine and sine of the yaw, half the length and width, and 1 for clutter."""

    def is_free(self, x: float, y: float, yaw: float, half: np.ndarray, for_clutter: bool = False) -> bool:
        """Whether a rectangle of this (2,) half size touches nothing. Clutter may touch other clutter."""
        taken = self._taken[self._taken[:, 6] == 0] if for_clutter else self._taken
        dx, dy, (cos, sin, length, width) = taken[:, 0] - x, taken[:, 1] - y, taken[:, 2:6].T
        c, s = np.cos(yaw), np.sin(yaw)
        along, across = np.abs(cos * c + sin * s), np.abs(sin * c - cos * s)
        # Two rectangles are apart if the direction of some side separates them.
        apart = np.abs(dx * c + dy * s) > half[0] + length * along + width * across
        apart |= np.abs(dy * c - dx * s) > half[1] + length * across + width * along
        apart |= np.abs(dx * cos + dy * sin) > length + half[0] * along + half[1] * across
        apart |= np.abs(dy * cos - dx * sin) > width + half[0] * across + half[1] * along
        return bool(apart.all())

    def reserve(self, x: float, y: float, yaw: float, half: np.ndarray, for_clutter: bool = False) -> None:
        self._taken = np.vstack([self._taken, (x, y, np.cos(yaw), np.sin(yaw), *half, for_clutter)])

    def put(self, item: Item, x: float, y: float, yaw: float, speed: float = 0.0) -> bool:
        """Place an item with the middle of its footprint at x, y, if there is room."""
        (u, v), half = item.footprint
        is_clutter = item.shape.label == UNKNOWN
        # People's boxes are mostly air, so in a group they overlap.
        half = np.minimum(half, 0.21) if item.shape.label == "pedestrian" else half
        if not self.is_free(x, y, yaw, half, is_clutter):
            return False
        self.reserve(x, y, yaw, half, is_clutter)
        cos, sin = np.cos(yaw), np.sin(yaw)
        self.placed.append(Placed(item.shape, x - cos * u + sin * v, y - sin * u - cos * v, yaw, speed))
        return True

    def row(
        self, mix: Mix, y: float, gaps: tuple[float, float], yaw: float = 0.0, *, side: int = 0, speed: float = 0.0
    ) -> None:
        """Items along the street with `gaps` metres between them: centred on `y`, or on one `side` (±1) of it."""
        rng, x = self.rng, self.ends[0]
        while (x := x + gaps[0] + (gaps[1] - gaps[0]) * rng.random() ** 2.5) < self.ends[1]:
            item = self.stock.draw(mix)
            turn = yaw + rng.normal(0, 0.02) + (np.pi if not speed and rng.random() < 0.2 else 0)
            cos, sin = abs(np.cos(turn)), abs(np.sin(turn))
            along, across = np.array([[cos, sin], [sin, cos]]) @ item.footprint[1]
            if 0.3 < sin < 0.95:  # angled bays interlock
                along = item.footprint[1, 1] / sin
            self.put(item, x + along, y + side * across + rng.normal(0, 0.1), turn, speed)
            x += 2 * along

    def scatter(self, mix: Mix, band: tuple[float, float], spacing: float) -> None:
        """Items anywhere between two values of y, one for each `spacing` metres of the street."""
        rng = self.rng
        for x in rng.uniform(*self.ends, rng.poisson((self.ends[1] - self.ends[0]) / spacing)):
            yaw = rng.uniform(0, 2 * np.pi) if rng.random() < 0.4 else rng.integers(4) * np.pi / 2
            self.put(self.stock.draw(mix), x, rng.uniform(min(band), max(band)), yaw + rng.normal(0, 0.05))

    def people(self, band: tuple[float, float], spacing: float) -> None:
        """People alone and in groups, between two values of y, a group for each `spacing` metres of the street."""
        rng = self.rng
        for x in rng.uniform(*self.ends, rng.poisson((self.ends[1] - self.ends[0]) / spacing)):
            y, yaw, together = rng.uniform(min(band), max(band)), rng.uniform(0, 2 * np.pi), rng.random() < 0.6
            for _ in range(rng.choice([1, 2, 3, 4, 7], p=[0.5, 0.28, 0.11, 0.07, 0.04])):
                self.put(self.stock.draw({"pedestrian": 1}), x, y, yaw + rng.normal(0, 0.2 if together else 3))
                step, way = rng.uniform(0.48, 1.1), yaw + np.pi / 2 + rng.normal(0, 0.4 if together else 2)
                x, y = x + step * np.cos(way), y + step * np.sin(way)
