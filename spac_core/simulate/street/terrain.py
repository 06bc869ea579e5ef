"""The ground of a street: a cross-section that is drawn along a bend and over hills.

Street coordinates are metres along the street (x), across it (y), and above its cross-section's zero (z).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from spac_core.geometry.boxes import yaw_rotation
from spac_core.simulate.draws import log_uniform
from spac_core.simulate.mesh import Mesh

MAX_GRADE = 0.2
_STEP = 2.0
"""Metres between the mesh's cross-sections."""


@dataclass(frozen=True, eq=False)
class Relief:
    """What turns street coordinates into the world's."""

    stations: np.ndarray
    """(S,) x, rising."""
    heights: np.ndarray
    """(S,) of the centre line."""
    offsets: np.ndarray
    """(S,) of the centre line, to the left."""
    cross_slope: float
    waves: np.ndarray
    """(W, 4) unevenness: each wave's number along x and y, its phase and its amplitude."""

    @classmethod
    def random(cls, ends: tuple[float, float], rng: Generator, roughness: float = 1.0) -> Relief:
        """With a `roughness` of 0 the street is flat and straight."""
        stations = np.arange(ends[0], ends[1] + _STEP, _STEP)
        steepness = roughness * (MAX_GRADE if rng.random() < 0.25 else log_uniform(rng, 0.004, 0.06))
        grades = np.full(len(stations), rng.uniform(-1, 1) * (rng.random() < 0.6))
        for crest in rng.uniform(*ends, rng.integers(1, 5)):
            blend = ((stations - crest) / log_uniform(rng, 2, 40) + 0.5).clip(0, 1)
            grades += blend * (rng.uniform(-1, 1) * (rng.random() < 0.7) - grades)
        heights = np.cumsum(grades) * _STEP * steepness
        bend = roughness * rng.normal(0, 0.002) * (rng.random() < 0.5)
        lengths = 5 * 12 ** rng.random((6, 1))
        amplitudes = roughness * lengths * log_uniform(rng, 0.0002, 0.003)
        waves = np.hstack([rng.normal(0, 4, (6, 2)) / lengths, rng.uniform(0, 7, (6, 1)), amplitudes])
        offsets = bend * 1e4 * (1 - np.cos((stations - np.mean(ends)) / 100))
        return cls(stations, heights - np.interp(0, stations, heights), offsets, rng.normal(0, steepness / 5), waves)

    def to_world(self, points: np.ndarray, uneven: bool = True) -> np.ndarray:
        """(..., 3) points of the street."""
        x, y, z = np.moveaxis(points, -1, 0)
        z = z + np.interp(x, self.stations, self.heights) + self.cross_slope * y
        if uneven:
            z = z + np.sin(points[..., :2] @ self.waves[:, :2].T + self.waves[:, 2]) @ self.waves[:, 3]
        return np.stack([x, y + np.interp(x, self.stations, self.offsets), z], axis=-1)


@dataclass(frozen=True, eq=False)
class Terrain:
    relief: Relief
    section: np.ndarray
    """(K, 3) the cross-section's corners: y, rising; z; and the `Material` up to the next corner."""

    def level(self, y: float | np.ndarray) -> np.ndarray:
        """The ground's z in street coordinates."""
        return np.asarray(np.interp(y, self.section[:, 0], self.section[:, 1]))

    def pose(self, x: float, y: float, yaw: float, wheelbase: float = 0.0) -> np.ndarray:
        """(4, 4) in the world of what stands at this place: upright, or with a `wheelbase` tilted as the ground is."""
        reach = np.array([max(wheelbase, 0.2), 1.5 if wheelbase else 0.2, 0]) / 2
        feet = (np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)]) * reach) @ yaw_rotation(yaw).T + (x, y, 0)
        feet[:, 2] = self.level(feet[:, 1])
        front, back, left, right = feet = self.relief.to_world(feet)
        up = np.cross(front - back, left - right) if wheelbase else np.array([0.0, 0.0, 1.0])
        side = np.cross(up, front - back)
        pose = np.eye(4)
        pose[:3] = np.column_stack([np.cross(side, up), side, up, feet.mean(axis=0)])
        pose[:3, :3] /= np.linalg.norm(pose[:3, :3], axis=0)
        return pose

    def mesh(self) -> Mesh:
        """In the world."""
        corners = self.section[:, 0]
        y = np.union1d(corners, np.arange(corners[0], corners[-1], 2 * _STEP))
        materials = self.section[np.searchsorted(corners, y[:-1], side="right") - 1, 2].astype(int)
        grid = self.relief.to_world(np.stack(np.broadcast_arrays(self.relief.stations[:, None], y, self.level(y)), -1))
        a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
        return Mesh.of(np.stack([np.stack([a, b, c], axis=-2), np.stack([a, c, d], axis=-2)]), materials)
