"""Triangle meshes with a material and a part on each face, and the solids that shapes are built from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from spac_core.geometry.boxes import yaw_rotation
from spac_core.geometry.canonical import level_frame


class Material(IntEnum):
    MATT = 0
    PAINT = 1
    GLASS = 2
    RUBBER = 3
    INTERIOR = 4
    """Seen only through glass or gaps, and never part of the true surface."""
    TRIM = 5
    """Mirrors, racks and signs, which a vehicle's stated size leaves out."""
    LEAF = 6
    ROAD = 7
    GRASS = 8


class Part(IntEnum):
    ROOF = 0
    HOOD = 1
    WHEEL = 2
    BODY = 3


@dataclass(frozen=True, eq=False)
class Mesh:
    """Metres; x forward, z up, the ground at z = 0."""

    corners: np.ndarray
    """(T, 3, 3) the three corners of each triangle."""
    materials: np.ndarray
    """(T,) `Material` values."""
    parts: np.ndarray
    """(T,) `Part` values."""

    @classmethod
    def of(cls, corners: np.ndarray, material: ArrayLike = Material.MATT, part: ArrayLike = Part.BODY) -> Mesh:
        """From (..., 3, 3) triangles; `material` and `part` broadcast over the leading axes."""
        materials, parts = (np.broadcast_to(value, corners.shape[:-2]).ravel() for value in (material, part))
        return cls(corners.reshape(-1, 3, 3), materials, parts)

    def moved(self, shift: ArrayLike, yaw: float = 0.0) -> Mesh:
        """Turned about z, then shifted."""
        return replace(self, corners=self.corners @ yaw_rotation(yaw).T + np.asarray(shift))

    def transformed(self, transform: np.ndarray) -> Mesh:
        """After a (4, 4) affine transform."""
        moved = self.corners.reshape(-1, 3) @ transform[:3, :3].T + transform[:3, 3]
        return replace(self, corners=moved.reshape(-1, 3, 3))


def merge(meshes: Iterable[Mesh]) -> Mesh:
    columns = zip(*((mesh.corners, mesh.materials, mesh.parts) for mesh in meshes), strict=True)
    return Mesh(*(np.concatenate(column) for column in columns))


def loft(rings: np.ndarray, material: ArrayLike = Material.MATT, part: ArrayLike = Part.BODY) -> Mesh:
    """The closed solid through (R, K, 3) rings. `material` and `part` broadcast over its (R + 1, K) panels."""
    caps = np.broadcast_to(rings[[0, -1]].mean(axis=1, keepdims=True), (2, *rings.shape[1:]))
    grid = np.concatenate([caps[:1], rings, caps[1:]])
    beside = np.roll(grid, -1, axis=1)
    halves = [(grid[:-1], grid[1:], beside[1:]), (grid[:-1], beside[1:], beside[:-1])]
    return Mesh.of(np.stack([np.stack(half, axis=-2) for half in halves]), material, part)


def _circle(sides: int) -> np.ndarray:
    angles = np.arange(sides) * (2 * np.pi / sides)
    return np.stack([np.cos(angles), np.sin(angles), np.zeros(sides)], axis=1)


_CUBE = loft(np.array([[(x, y, z) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))] for z in (0, 1)], dtype=float))
_BALL = loft(np.stack([_circle(10) * np.cos(a) + (0, 0, np.sin(a)) for a in np.linspace(-1.35, 1.35, 7)]))


def cuboid(low: ArrayLike, high: ArrayLike, material: Material = Material.MATT) -> Mesh:
    return Mesh.of(_CUBE.corners * np.subtract(high, low) + np.asarray(low), material)


def ellipsoid(centre: ArrayLike, radii: ArrayLike, material: Material = Material.MATT) -> Mesh:
    return Mesh.of(_BALL.corners * np.asarray(radii) + np.asarray(centre), material)


def tube(
    start: ArrayLike,
    end: ArrayLike,
    radius: float,
    taper: float = 1.0,
    material: Material = Material.MATT,
    part: Part = Part.BODY,
    sides: int = 8,
) -> Mesh:
    """A cylinder whose radius at `end` is `taper` times that at `start`."""
    ring = radius * _circle(sides) @ level_frame(np.subtract(end, start)).T
    return loft(np.stack([ring + np.asarray(start), taper * ring + np.asarray(end)]), material, part)


def hoop(centre: ArrayLike, radius: float, thickness: float) -> Mesh:
    """A thin wheel that rolls along x."""
    spokes = _circle(14)[np.arange(15) % 14][:, None, [0, 2, 1]]
    section = _circle(4)[None] * thickness
    rings = spokes * (radius - thickness + section[..., :1]) + section[..., 1:2] * (0, 1, 0)
    return loft(rings + np.asarray(centre), Material.RUBBER, Part.WHEEL)
