"""LiDAR models: where the beams point, and which of them come back."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spac_core.simulate.mesh import Material
from spac_core.simulate.raycast import Hits


def _fan(low: float, high: float, beams: int) -> np.ndarray:
    return np.radians(np.linspace(low, high, beams))


def _focused(low: float, high: float, step: float, outer: int) -> np.ndarray:
    """Beams `step` degrees apart near the horizon, and `outer` more that thin out above and below."""
    spread = np.linspace(0, 1, outer // 2 + 1)[1:] ** 2
    middle = np.arange(low, high, step)
    return np.radians(np.sort(np.concatenate([low - step - 18 * spread, middle, high + 12 * spread])))


LAYOUTS = {
    "16 beams": _fan(-15, 15, 16),
    "32 beams": _fan(-30.7, 10.7, 32),
    "32 beams, wide": _fan(-22.5, 22.5, 32),
    "32 beams, focused": _focused(-4, 1.7, 0.33, 14),
    "40 beams, focused": _focused(-6, 2, 0.33, 16),
    "64 beams": _fan(-16.6, 16.6, 64),
    "64 beams, downward": np.concatenate([_fan(-24.3, -8.8, 32), _fan(-8.3, 2, 32)]),
    "64 beams, focused": _focused(-6, 2, 0.17, 16),
    "128 beams": _fan(-22.5, 22.5, 128),
    "128 beams, focused": _focused(-7, 3.5, 0.11, 32),
}
"""Beam elevations in radians."""


@dataclass(frozen=True, eq=False)
class Lidar:
    """Angles in radians, lengths in metres."""

    elevations: np.ndarray
    azimuth_step: float = np.radians(0.2)
    range_noise: float = 0.02
    beam_bias: float = 0.0
    """Spread of the range error that each beam keeps."""
    divergence: float = 0.001
    scatter: float = 0.0
    """How far rays stray from their row, as a share of the row spacing; 1 is a non-repeating scanner."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> Lidar:
        u = rng.uniform
        if rng.random() < 0.6:
            elevations = list(LAYOUTS.values())[rng.integers(len(LAYOUTS))] * u(0.9, 1.1) + u(-0.01, 0.01)
        else:
            elevations = _fan(u(-45, -15), u(3, 25), int(16 * 2 ** u(0, 3)))
        return cls(
            elevations,
            azimuth_step=np.radians(0.08 * 2 ** u(0, 2.6)),
            range_noise=u(0.004, 0.04),
            beam_bias=u(0, 0.03) * (rng.random() < 0.5),
            divergence=u(0, 0.002),
            scatter=1.0 if rng.random() < 0.07 else u(0, 0.15) * (rng.random() < 0.5),
        )

    def rays(
        self,
        rng: np.random.Generator,
        azimuths: tuple[float, float] = (-np.pi, np.pi),
        elevations: tuple[float, float] = (-np.pi / 2, np.pi / 2),
        limit: int = 1_000_000,
    ) -> tuple[np.ndarray, np.ndarray]:
        """(R, 3) unit directions within a window, in the sensor's frame, and the (R,) range error of each.

        Rows and columns are thinned alike to stay near `limit` rays.
        """
        inside = (self.elevations >= elevations[0]) & (self.elevations <= elevations[1])
        rows, spacing = self.elevations[inside], np.gradient(self.elevations)[inside]
        excess = max(1.0, len(rows) * (azimuths[1] - azimuths[0]) / self.azimuth_step / limit)
        stride = int(np.sqrt(excess))
        rows, spacing, step = (
            rows[::stride, None],
            spacing[::stride, None] * stride,
            self.azimuth_step * excess / stride,
        )
        columns = np.arange(azimuths[0] - step, azimuths[1], step)
        azimuth = columns + step * rng.random(rows.shape if rng.random() < 0.6 else 1)
        shape = (len(rows), len(columns))
        elevation = rows + self.scatter * spacing * (rng.random(shape if self.scatter == 1 else rows.shape) - 0.5)
        flat = np.cos(elevation)
        directions = np.stack(
            np.broadcast_arrays(flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)), -1
        )
        errors = rng.normal(0, self.range_noise, shape) + rng.normal(0, self.beam_bias, rows.shape)
        return directions.reshape(-1, 3), errors.ravel()


def returned(hits: Hits, rng: np.random.Generator, objects: np.ndarray | None = None) -> np.ndarray:
    """(R,) which rays bring a return. Paint and glass are drawn at random for each of the (R,) `objects` hit."""
    objects = np.zeros(len(hits.ranges), np.intp) if objects is None else objects
    count = objects.max(initial=0) + 1

    def u(low: float = 0, high: float = 1) -> np.ndarray:
        return rng.uniform(low, high, count)

    brightness = np.full((len(Material), count), 20.0)
    brightness[Material.PAINT] = np.where(u() < 0.3, 0.3 * 2 ** u(0, 4), 20.0)  # dark paint
    brightness[Material.GLASS] = np.where(u() < 0.6, 0.2 * 2 ** u(0, 5), 50.0)
    brightness[Material.RUBBER] = 2 ** u(1, 5)
    brightness[Material.INTERIOR] = 2 ** u(-1, 5)
    brightness[Material.ROAD] = 2 ** u(2, 7)
    signal = brightness[hits.materials, objects] * hits.facing ** u(0.3, 1.5)[objects] * (25 / hits.ranges.clip(5))
    chance = (1 - np.exp(-signal)) * (1 - 0.6 * u() ** 2)[objects]
    return np.asarray(rng.random(len(chance)) < chance)


def mixed_pixel_errors(ranges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(R,) metres: a beam that straddles an edge reports a range somewhere behind it. Rays are in scan order."""
    step = np.diff(ranges, prepend=ranges[0], append=ranges[-1])
    straddles = ((step[:-1] < -0.5) | (step[1:] > 0.5)) & (rng.random(len(ranges)) < rng.uniform(0.1, 0.8))
    return np.asarray(straddles * rng.exponential(rng.uniform(0.04, 0.2), len(ranges)))
