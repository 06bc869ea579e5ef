"""How low a sweep's rays passed over each place, which tells empty space from shadow."""

import math

import numpy as np

from spac_core.geometry.kernels.compiled import inlined, kernel

BEARINGS, RANGES = 512, 128
NO_RAY = 8.0
"""The slope where no ray passed."""
# Metres: a return further under the ground is a reflection, and its ray did not go straight.
_DEEPEST = 0.3


@kernel
def lowest_rays(points: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(BEARINGS, RANGES) the least slope of the rays that went on beyond each polar cell.

    The (N, 3) points have the sensor at the origin and z up, and these (N,) heights above the ground.
    """
    slopes = np.full((BEARINGS, RANGES), NO_RAY, np.float32)
    # First without the table, so that this loop vectorises.
    flat, cells, rises = points.ravel(), np.empty(len(points), np.int32), np.empty(len(points), np.float32)
    for i in range(len(points)):
        bearing, step, reach = polar_cell(flat[3 * i], flat[3 * i + 1])
        cells[i] = bearing * RANGES + step - 1 if step > 0 and heights[i] > -_DEEPEST else -1
        rises[i] = max(flat[3 * i + 2] / reach, -NO_RAY)
    table = slopes.ravel()
    for i in range(len(points)):
        if cells[i] >= 0:
            table[cells[i]] = min(table[cells[i]], rises[i])
    for bearing in range(BEARINGS):
        for step in range(RANGES - 2, -1, -1):
            slopes[bearing, step] = min(slopes[bearing, step], slopes[bearing, step + 1])
    return slopes


@inlined
def polar_cell(x: float, y: float) -> tuple[int, int, float]:
    """A place's cell and its range. Cells lengthen with range, and their angles are rough, which is quicker."""
    reach = math.sqrt(x * x + y * y) + 1e-6
    half = y / (reach + abs(x))
    quarters = half * (1.337 - 0.337 * abs(half))
    quarters = quarters + 1 if x >= 0 else 3 - quarters
    return min(int(quarters * (BEARINGS / 4)), BEARINGS - 1), min(int(160 * reach / (reach + 25)), RANGES - 1), reach
