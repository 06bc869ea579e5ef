"""The ground under a sweep, found without knowing the sensor's height or its beams.

The method is hierarchical robust interpolation. A plane, and then bilinear surfaces on ever finer grids, are fitted to
each cell's lowest return by iteratively reweighted least squares. The surface follows what departs from it gradually,
such as a hill or a crest, and ignores what departs by a step: roofs above it, and ditches and reflections below it.
Nothing is remembered between sweeps.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spac_core.geometry.kernels.compiled import kernel

CLEARANCE = 0.2
"""Metres; lower returns are ground."""
REACH = 128.0
"""Metres from the sensor along x and y. Beyond, the ground goes on as it is at the edge."""

_CELL = 0.5
# Metres: a cell is flat if its returns spread less than the first in height, leaving out those over the second.
_ROUGHNESS, _HEADROOM = 0.15, 2.0
# The weight of a cell that is not flat. Its lowest return is often well above the ground.
_ROUGH_WEIGHT = 0.05
# For each round: the spacing of the grid's nodes, the residuals above and below the surface at which a cell keeps a
# quarter of its weight, all in metres; and the weight with which a node holds on to the coarser surface.
_ROUNDS = (
    (32, 3.0, 3.0, 1.0),
    (16, 0.3, 1.5, 0.5),
    (16, 0.25, 0.3, 0.5),
    (8, 0.15, 0.4, 0.5),
    (8, 0.15, 0.15, 0.5),
    (4, 0.1, 0.2, 0.5),
    (2, 0.12, 0.1, 1.0),
)
_PLANE_SCALES = np.array([5.0, 2.5, 1.2, 0.6, 0.4, 0.25])
_ITERATIONS = 4
_COARSE_CELLS = 2000


@dataclass(frozen=True, eq=False)
class Ground:
    """A height field, in metres in a frame with the sensor at the origin and z up."""

    nodes: np.ndarray
    """(K, K) heights on a square grid from -REACH to REACH."""

    @classmethod
    def fit(cls, points: np.ndarray) -> Ground:
        """To (N, 3) finite float32 points."""
        cells = _lowest_returns(points)
        coarse = np.ascontiguousarray(cells[:: 1 + len(cells) // _COARSE_CELLS])
        nodes = _fit_plane(coarse, _PLANE_SCALES)
        for spacing, above, below, stiffness in _ROUNDS:
            while len(nodes) <= 2 * REACH / spacing:
                nodes = _subdivided(nodes)
            _refine(nodes, coarse if spacing > 8 else cells, above, below, stiffness)
        return cls(nodes)

    def level(self, points: np.ndarray) -> np.ndarray:
        """(N,) the ground's z under (N, 2 or more) points."""
        return _interpolate(self.nodes, np.ascontiguousarray(points, np.float32))

    def normals(self, places: np.ndarray, span: float) -> np.ndarray:
        """(N, 3) unit normals at (N, 2) places, from the slope over `span` metres."""
        ends = places[:, None] + span / 2 * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
        levels = self.level(ends.reshape(-1, 2)).reshape(-1, 2, 2)
        normals = np.column_stack([levels[..., 1] - levels[..., 0], np.full(len(places), span)])
        return np.asarray(normals / np.linalg.norm(normals, axis=1, keepdims=True))


@kernel
def _lowest_returns(points: np.ndarray) -> np.ndarray:
    """(C, 4) the lowest point of each occupied cell, and its weight."""
    side = int(2 * REACH / _CELL)
    grid, cell_of = np.zeros((side, side), np.int32), np.zeros(len(points), np.int32)
    cells, count = np.empty((min(len(points), side * side) + 1, 4), np.float32), 0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if max(abs(x), abs(y), abs(z)) < REACH - _CELL:
            row, column = int((x + REACH) / _CELL), int((y + REACH) / _CELL)
            if not grid[row, column]:
                count += 1
                grid[row, column], cells[count, 2], cells[count, 3] = count, np.inf, 1.0
            cell = cell_of[i] = grid[row, column]
            if z < cells[cell, 2]:
                cells[cell, 0], cells[cell, 1], cells[cell, 2] = x, y, z
    for i in range(len(points)):
        if cell_of[i] and _ROUGHNESS < points[i, 2] - cells[cell_of[i], 2] < _HEADROOM:
            cells[cell_of[i], 3] = _ROUGH_WEIGHT
    # In the grid's order, so that the fit does not depend on that of the points.
    ordered, count = np.empty((count, 4), np.float32), 0
    for cell in grid.ravel():
        if cell:
            ordered[count] = cells[cell]
            count += 1
    return ordered


@kernel
def _robust_weight(residual: float, above: float, below: float) -> float:
    """Geman and McClure's."""
    return 1 / (1 + (residual / (above if residual > 0 else below)) ** 2) ** 2


@kernel
def _fit_plane(cells: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """(2, 2) its heights at the grid's corners. Near cells count most, since far ones are seldom ground."""
    plane = np.zeros(3)
    for scale in scales:
        # The prior keeps the plane level when there are too few cells to tell its slope.
        normal, target = np.diag(np.array([20.0, 20.0, 1e-9])), np.zeros(3)
        a, b, c = plane[0], plane[1], plane[2]
        for i in range(len(cells)):
            x, y, z = cells[i, 0], cells[i, 1], cells[i, 2]
            weight = cells[i, 3] * _robust_weight(z - a * x - b * y - c, scale, 2 * scale) / (1 + (x * x + y * y) / 400)
            for row, term in enumerate((weight * x, weight * y, weight)):
                target[row] += term * z
                normal[row, 0] += term * x
                normal[row, 1] += term * y
                normal[row, 2] += term
        plane = _solve(normal, target)
    ends = np.array([-REACH, REACH])
    return (plane[0] * ends.reshape(2, 1) + plane[1] * ends + plane[2]).astype(np.float32)


@kernel
def _solve(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A positive definite system, by elimination in place. numba's own solver would load SciPy's LAPACK."""
    for pivot in range(len(target)):
        for row in range(len(target)):
            share = matrix[row, pivot] / matrix[pivot, pivot] if row != pivot else 0.0
            target[row] -= share * target[pivot]
            for column in range(len(target)):
                matrix[row, column] -= share * matrix[pivot, column]
    return target / np.diag(matrix)


def _subdivided(nodes: np.ndarray) -> np.ndarray:
    """The same surface on a grid of half the spacing."""
    fine = np.empty((2 * len(nodes) - 1,) * 2, np.float32)
    fine[::2, ::2] = nodes
    fine[1::2, ::2] = (nodes[1:] + nodes[:-1]) / 2
    fine[:, 1::2] = (fine[:, 2::2] + fine[:, :-2:2]) / 2
    return fine


@kernel
def _locate(nodes: np.ndarray, x: float, y: float) -> tuple[int, int, float, float]:
    """The node before a place along x and y, and how far the place is towards the next, from 0 to 1."""
    last = len(nodes) - 1
    u, v = min(max((x / REACH + 1) / 2, 0.0), 0.999999) * last, min(max((y / REACH + 1) / 2, 0.0), 0.999999) * last
    return int(u), int(v), u - int(u), v - int(v)


@kernel
def _interpolate(nodes: np.ndarray, points: np.ndarray) -> np.ndarray:
    levels = np.empty(len(points), np.float32)
    for i in range(len(points)):
        r, c, u, v = _locate(nodes, points[i, 0], points[i, 1])
        near, far = nodes[r, c] * (1 - v) + nodes[r, c + 1] * v, nodes[r + 1, c] * (1 - v) + nodes[r + 1, c + 1] * v
        levels[i] = near * (1 - u) + far * u
    return levels


@kernel
def _refine(nodes: np.ndarray, cells: np.ndarray, above: float, below: float, stiffness: float) -> None:
    """Move each node by the weighted mean residual of the cells around it, several times."""
    for _ in range(_ITERATIONS):
        levels, sums = _interpolate(nodes, cells), np.zeros((len(nodes), len(nodes), 2), np.float32)
        for i in range(len(cells)):
            residual = cells[i, 2] - levels[i]
            weight = cells[i, 3] * _robust_weight(residual, above, below)
            r, c, u, v = _locate(nodes, cells[i, 0], cells[i, 1])
            for row, share in ((r, weight * (1 - u)), (r + 1, weight * u)):
                for column, part in ((c, share * (1 - v)), (c + 1, share * v)):
                    sums[row, column, 0] += part * residual
                    sums[row, column, 1] += part
        for r in range(len(nodes)):
            for c in range(len(nodes)):
                nodes[r, c] += sums[r, c, 0] / (sums[r, c, 1] + stiffness)
