"""The returns that a robot could hit, which include some that are too low to be taken for part of a road user."""

import numpy as np

from spac_core.geometry.kernels.compiled import kernel
from spac_core.segmentation.ground import CLEARANCE
from spac_core.segmentation.sweep import Sweep

LOWEST = 0.1
"""Metres above the ground, near the sensor."""
_RISE = 0.003
"""Metres more for each metre of range, up to CLEARANCE: the fitted ground is less sure where returns are sparse."""


def raised_returns(sweep: Sweep) -> np.ndarray:
    """Their indices in the sweep."""
    return sweep.rows[_is_raised(sweep.points, sweep.heights)]


@kernel
def _is_raised(points: np.ndarray, heights: np.ndarray) -> np.ndarray:
    raised = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        raised[i] = heights[i] > min(LOWEST + _RISE * np.sqrt(points[i, 0] ** 2 + points[i, 1] ** 2), CLEARANCE)
    return raised
