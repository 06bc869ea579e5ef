"""The ground under a sweep, found without knowing the sensor's height or its beams.

Cells that are flat, and neither in a pit nor on top of something, are samples of the ground. Every other cell takes
its level from the samples nearest it. Nothing is remembered between sweeps, so no result depends on an earlier one.
"""

import numba
import numpy as np
from scipy.spatial import KDTree

from spac_core.geometry.canonical import spread_indices

CELL = 0.5
"""Metres."""
ROUGHNESS = 0.15
"""How far the returns of one cell of ground may spread in height: noise, grass or a kerb."""
HEADROOM = 2.0
"""What hangs higher than this over a cell does not stand on it."""
MAX_RISE = 0.1
"""Metres per metre, on top of the slope of the whole scene."""
PIT_DEPTH = 0.3
PIT_REACH = 6
"""Cells."""
_PLANE_CELLS = 1024


def heights_above_ground(points: np.ndarray) -> np.ndarray:
    """(N,) heights in metres of (N, 3) points with z up. Time and memory grow with the area that they span."""
    cell_of, cells, lowest, flat, shape = _bin(points)
    solid = ~_pits(shape, cells, lowest, flat)
    plane = _fit_plane(cells, lowest, flat & solid)
    level = lowest - plane
    ceiling = _lower_envelope(shape, cells[solid], level[solid])[tuple(cells.T)]
    sample = flat & solid & (level < ceiling + ROUGHNESS / 2)
    if sample.sum() >= 3:
        nearest = KDTree(cells[sample], balanced_tree=False).query(cells[~sample], k=3)[1]
        level[~sample] = np.minimum(np.median(level[sample][nearest], axis=1), ceiling[~sample])
    else:
        level = np.minimum(level, ceiling)
    return np.asarray(points[:, 2] - (plane + level).take(cell_of))


def _fit_plane(cells: np.ndarray, lowest: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """(C,) the height at each cell of the plane that most of the usable ones lie near."""
    design = np.column_stack([cells, np.ones(len(cells))])
    rows = np.flatnonzero(usable)
    rows, plane = rows[spread_indices(len(rows), _PLANE_CELLS)], np.zeros(3)
    for tolerance in (1.0, 0.5, 0.3, 0.2, 0.2):
        if len(rows) < 100:  # too few to tell a slope from the roofs of cars
            break
        known, levels = design[rows], lowest[rows]
        plane = np.linalg.lstsq(known.T @ known, known.T @ levels, rcond=None)[0]
        errors = np.abs(levels - known @ plane)
        rows = rows[errors < max(tolerance, np.sort(errors)[len(rows) * 4 // 5])]
    return np.asarray(design @ plane)


@numba.njit(cache=True, nogil=True)
def _bin(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, tuple[int, ...]]:
    """Each point's cell; each occupied cell's place, lowest return and flatness; and the grid's shape."""
    x, y, z = points[:, 0], points[:, 1], points[:, 2]
    rows, columns = ((x - x.min()) / CELL).astype(np.int32), ((y - y.min()) / CELL).astype(np.int32)
    grid = np.full((rows.max() + 1, columns.max() + 1), -1, np.int32)
    cell_of, cells, lowest = np.empty(len(z), np.int32), np.empty((len(z), 2), np.int64), np.full(len(z), np.inf)
    count = 0
    for i in range(len(z)):
        if grid[rows[i], columns[i]] < 0:
            grid[rows[i], columns[i]] = count
            cells[count] = rows[i], columns[i]
            count += 1
        cell_of[i] = grid[rows[i], columns[i]]
        lowest[cell_of[i]] = min(lowest[cell_of[i]], z[i])
    flat = np.ones(count, np.bool_)
    for i in range(len(z)):
        if ROUGHNESS < z[i] - lowest[cell_of[i]] < HEADROOM:
            flat[cell_of[i]] = False
    return cell_of, cells[:count], lowest[:count], flat, grid.shape


@numba.njit(cache=True, nogil=True)
def _pits(shape: tuple[int, ...], cells: np.ndarray, lowest: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """(C,) the cells far below nearly all the flat ones around them: reflections off wet roads and car doors."""
    side = 2 * PIT_REACH + 1
    levels = np.full((shape[0] + side, shape[1] + side), -np.inf, np.float32)
    for cell in np.flatnonzero(flat):
        levels[cells[cell, 0] + PIT_REACH, cells[cell, 1] + PIT_REACH] = lowest[cell]
    pits = np.zeros(len(cells), np.bool_)
    for i in range(len(cells)):
        around, above, brim = -int(flat[i]), 0, np.float32(lowest[i] + PIT_DEPTH)
        for row in range(cells[i, 0], cells[i, 0] + side):
            window = levels[row, cells[i, 1] : cells[i, 1] + side]
            for column in range(side):
                around += window[column] > -np.inf
                above += window[column] > brim
            if around - above > 0.2 * side**2:
                break
        pits[i] = above > 0.8 * around
    return pits


@numba.njit(cache=True, nogil=True)
def _lower_envelope(shape: tuple[int, ...], cells: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The highest surface over the grid that passes under every cell's level and is no steeper than MAX_RISE."""
    padded = np.full((shape[0] + 2, shape[1] + 2), np.inf)
    for i in range(len(cells)):
        padded[cells[i, 0] + 1, cells[i, 1] + 1] = level[i]
    straight, diagonal = MAX_RISE * CELL, MAX_RISE * CELL * 2**0.5
    for view in (padded[::1, ::1], padded[::-1, ::-1]):
        for row in range(1, shape[0] + 1):
            for column in range(1, shape[1] + 1):
                beside = min(view[row - 1, column], view[row, column - 1]) + straight
                across = min(view[row - 1, column - 1], view[row - 1, column + 1]) + diagonal
                view[row, column] = min(view[row, column], beside, across)
    return padded[1:-1, 1:-1]
