"""What stands on a sweep's ground, as the proposal network sees it: the occupied pillars of a top-down grid."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from spac_core.common.limits import PILLAR_FEATURES
from spac_core.geometry.kernels.compiled import kernel
from spac_core.segmentation.ground import CLEARANCE
from spac_core.segmentation.rays import polar_cell

CELL = 0.2
"""Metres."""
_SIDE = 1024
REACH = CELL * _SIDE / 2
"""Metres from the sensor, along x and y, within which road users are found."""
TOP = 4.6
"""Metres above the ground: what is higher is no part of a road user."""

# A pillar is cut into slabs at these heights.
_SLABS = np.array([CLEARANCE, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5, 1.75, 2.0, 2.4, 3.0, 3.8, TOP], np.float32)
_SLAB_AT = (np.searchsorted(_SLABS, np.arange(0.025, TOP + 0.05, 0.05)) - 1).clip(0, len(_SLABS) - 2)
_SHAPE = 4 * (len(_SLABS) - 1)
# Where the rays are looked at, in metres from a pillar: away from the sensor, and to the left.
_PROBES = np.array([(-1.0, 0), (0.4, 0), (2.5, 0), (0.2, 0.35), (0.2, -0.35), (0.2, 1.0), (0.2, -1.0)], np.float32)

Table = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The fields of a `Level`."""


@dataclass(frozen=True, eq=False)
class Obstacles:
    """A sweep's returns between CLEARANCE and TOP above the ground. Metres, with the sensor at the origin and z up."""

    points: np.ndarray
    """(N, 4) float32: x, y, z, and the height above the ground."""
    rays: np.ndarray
    """The whole sweep's `lowest_rays`."""
    top_slope: float
    """Of its highest ray, above which nothing can be seen."""


@dataclass(frozen=True, eq=False)
class Pillars:
    """P rows, of which the first stands for every empty pillar."""

    features: np.ndarray
    """(P, PILLAR_FEATURES)"""
    places: np.ndarray
    """(P, 2) their middles, in metres in the grid's axes."""
    pillar_of: np.ndarray
    """(N,) each point's row, or 0 beyond REACH."""
    levels: list[Table]

    @classmethod
    def of(cls, obstacles: Obstacles, depth: int, axes: np.ndarray | None = None) -> Pillars:
        """With `depth` levels. In training, the (2, 2) `axes` turn, mirror and stretch x and y into the grid."""
        axes = np.asarray(np.eye(2) if axes is None else axes, np.float32)
        pillar_of, cells, features = _describe_points(obstacles.points, axes)
        places = ((cells + 0.5) * CELL - REACH).astype(np.float32)
        _describe_rays(features, places, np.linalg.inv(axes), obstacles.rays, obstacles.top_slope)
        levels = []
        for level in range(depth):
            neighbours, slots, children, cells = _link(cells, _SIDE >> level)
            levels.append((neighbours, slots, children))
        return cls(features, places, pillar_of, levels)


@kernel
def _describe_points(points: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's pillar, the (P, 2) pillars' cells, and their features, less those of the rays.

    Each slab has whether it is occupied, and its points' mean place within it. No feature counts points, so that a
    voxel filter or dual returns change little. The ground's z is left in the last column.
    """
    grid, pillar_of = np.zeros((_SIDE, _SIDE), np.int32), np.zeros(len(points), np.int32)
    cells, within, count = np.zeros((len(points) + 1, 2), np.int32), np.empty((len(points), 2), np.float32), 1
    for i in range(len(points)):
        u = (axes[0, 0] * points[i, 0] + axes[0, 1] * points[i, 1] + REACH) / CELL
        v = (axes[1, 0] * points[i, 0] + axes[1, 1] * points[i, 1] + REACH) / CELL
        if 0 <= u < _SIDE and 0 <= v < _SIDE:
            row, column = int(u), int(v)
            if not grid[row, column]:
                grid[row, column] = count
                cells[count] = row, column
                count += 1
            pillar_of[i], within[i, 0], within[i, 1] = grid[row, column], u - row - 0.5, v - column - 0.5

    features = np.zeros((count, PILLAR_FEATURES), np.float32)
    features[1:, _SHAPE] = TOP
    for i in range(len(points)):
        pillar, height = pillar_of[i], points[i, 3]
        if pillar:
            slab = _SLAB_AT[min(max(int(height * 20), 0), len(_SLAB_AT) - 1)]
            features[pillar, 4 * slab] += 1
            features[pillar, 4 * slab + 1] += within[i, 0]
            features[pillar, 4 * slab + 2] += within[i, 1]
            features[pillar, 4 * slab + 3] += (height - _SLABS[slab]) / (_SLABS[slab + 1] - _SLABS[slab]) - 0.5
            features[pillar, _SHAPE] = min(features[pillar, _SHAPE], height)
            features[pillar, _SHAPE + 1] = max(features[pillar, _SHAPE + 1], height)
            features[pillar, -1] = points[i, 2] - height
    for pillar in range(1, count):
        for first in range(0, _SHAPE, 4):
            if features[pillar, first]:
                for k in range(first + 1, first + 4):
                    features[pillar, k] *= 2 / features[pillar, first]
                features[pillar, first] = 1
        for k in (_SHAPE, _SHAPE + 1):
            features[pillar, k] = features[pillar, k] / 2 - 0.7
    return pillar_of, cells[:count], features


@kernel
def _describe_rays(
    features: np.ndarray, places: np.ndarray, back: np.ndarray, rays: np.ndarray, top_slope: float
) -> None:
    """Fill in where the sensor is, how high it sees, and how low its rays passed around each pillar."""
    for pillar in range(1, len(places)):
        row, x, y = features[pillar, _SHAPE + 2 :], places[pillar, 0], places[pillar, 1]
        reach, ground = math.sqrt(x * x + y * y), row[-1]
        cos, sin, below_top = (
            x / reach,
            y / reach,
            top_slope * reach - ground - 2 * (features[pillar, _SHAPE + 1] + 0.7),
        )
        row[0], row[1], row[2], row[3] = cos, sin, math.log(reach / 16 + 0.05), math.exp(-reach / 2)
        row[4], row[5] = min(max(top_slope * reach - ground, 0.0), TOP) / 2 - 1.5, min(max(1 - below_top, 0.0), 1.0)
        for k in range(len(_PROBES)):
            u, v = x + _PROBES[k, 0] * cos - _PROBES[k, 1] * sin, y + _PROBES[k, 0] * sin + _PROBES[k, 1] * cos
            bearing, step, distance = polar_cell(back[0, 0] * u + back[0, 1] * v, back[1, 0] * u + back[1, 1] * v)
            row[6 + k] = min(max(rays[bearing, step] * distance - ground, 0.0), 3.0) / 2 - 0.5
        row[-1] = min(max(-ground, -2.0), 10.0) / 4 - 0.5


@kernel
def _link(cells: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The `Table` of (P, 2) cells on a grid of this side, and the cells of the next coarser grid."""
    grid, coarse_grid = np.zeros((side + 2, side + 2), np.int32), np.zeros((side // 2, side // 2), np.int32)
    neighbours, slots = np.zeros((len(cells), 9), np.int32), np.zeros(len(cells), np.int32)
    children, coarse, count = np.zeros((len(cells), 4), np.int32), np.zeros_like(cells), 1
    for i in range(1, len(cells)):
        grid[cells[i, 0] + 1, cells[i, 1] + 1] = i
    for i in range(1, len(cells)):
        row, column = cells[i, 0], cells[i, 1]
        for k in range(9):
            neighbours[i, k] = grid[row + k // 3, column + k % 3]
        if not coarse_grid[row // 2, column // 2]:
            coarse_grid[row // 2, column // 2], coarse[count, 0], coarse[count, 1] = count, row // 2, column // 2
            count += 1
        parent, quarter = coarse_grid[row // 2, column // 2], 2 * (row % 2) + column % 2
        slots[i], children[parent, quarter] = 4 * parent + quarter, i
    return neighbours, slots, children[:count], coarse[:count]
