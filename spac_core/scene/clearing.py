"""Keeping a completed object out of the space that was seen to be empty."""

import math
from dataclasses import replace

import numba
import numpy as np

from spac_core.geometry.kernels import cpu
from spac_core.geometry.view import View
from spac_core.inference import Finding
from spac_core.scene.free_space import STEP, FreeSpace, Image, emptiness, range_image

# Between these shares of a vehicle's height, rays may have gone through glass.
_WINDOWS = {"vehicle": (0.55, 0.95), "large_vehicle": (0.4, 0.92)}
# Metres: rays that go on this far past a point start to count, and count in full at twice as far.
_MARGIN = 0.08
# Metres at the object: a near crop's rays are a sample of its points, so finer nodes would mostly be empty.
_FINEST = 0.04
_STRIDES = 6


def clear(finding: Finding, view: View, seen: np.ndarray, sweep: FreeSpace | None) -> None:
    """Move the finding's points out of the sweep's free space, or else out of that before the crop's (N, 3) points."""
    box, (low, high) = finding.box, _WINDOWS.get(finding.label, (2.0, 2.0))
    if sweep is None:
        sensor = view.origin + view.rotation @ view.sensor
        step = max(STEP, _FINEST / max(math.hypot(*view.sensor), 1))
        image = range_image(seen.astype(np.float64), sensor, view.rotation, step)
    else:
        image = sweep.image
    _draw_in(
        image,
        finding.points,
        view.to_crop(view.points[: view.distinct]),
        box.centre,
        box.rotation[:, 2] / box.size[2],
        low,
        high,
    )


@numba.njit(cache=True, nogil=True)
def _draw_in(
    image: Image, points: np.ndarray, seen: np.ndarray, centre: np.ndarray, up: np.ndarray, low: float, high: float
) -> None:
    """Each point in empty space walks towards the nearest point that was seen, until it is hidden or has arrived."""
    empty, solid = emptiness(image, points, _MARGIN, _MARGIN), np.zeros(len(points))
    for i in np.flatnonzero(empty):
        height = 0.5
        for axis in range(3):
            height += (points[i, axis] - centre[axis]) * up[axis]
        solid[i] = min(max(low - height, height - high, 0.0) / 0.03, 1.0)
    rows = np.flatnonzero(solid)
    start, empty, solid = points[rows], empty[rows], solid[rows]
    nearest = np.empty((1, len(rows)), np.int64)
    cpu.nearest((start - centre).astype(np.float32)[None], (seen - centre).astype(np.float32)[None], nearest)
    stride = (seen[nearest[0]] - start) / _STRIDES
    for _ in range(_STRIDES):
        for i in range(len(rows)):
            for axis in range(3):
                start[i, axis] += stride[i, axis] * empty[i] * solid[i]
        empty = emptiness(image, start, _MARGIN, _MARGIN)
    points[rows] = start
