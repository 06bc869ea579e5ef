"""What happens to a crop before any network sees it: can it be one object, in metres, near the sensor?"""

import math
from functools import lru_cache

import numpy as np

from spac_core.common.limits import MAX_CROP_POINTS, MAX_EXTENT, MAX_RANGE, MIN_CROP_POINTS
from spac_core.completion.crop import Crop
from spac_core.completion.results import Completion, Refusal
from spac_core.geometry.canonical import CanonicalCrop, level_frame, spread_indices
from spac_core.geometry.kernels.compiled import compiled

# The networks' points are chosen among this many, so time hardly grows with the crop.
_CANDIDATES = 2048
# Up to this share of a crop may be stray returns, far from the rest.
_STRAY_SHARE = 0.03
# Metres: no road user's points have this standard deviation across its length.
_BROADEST = 2.0


class RefusedError(Exception):
    def __init__(self, refusal: Refusal, message: str) -> None:
        super().__init__(message)
        self.refusal = refusal


def screen(crop: Crop, count: int) -> bool:
    """Give the crop its `canonical` form of `count` points, or else a `completion` that says why it has none."""
    try:
        crop.usable = usable_rows(np.ascontiguousarray(crop.points), crop.origin)
        level = crop.box.rotation if crop.box else _level(*crop.up.tolist())  # a given box knows which way is up
        crop.canonical = CanonicalCrop.of(crop.points.take(crop.usable, axis=0), crop.origin, level, count)
        _require_points(crop.canonical.distinct)
    except RefusedError as error:
        crop.completion = Completion.passed_through(crop.points.copy(), error.refusal, str(error))
        return False
    return True


@lru_cache(maxsize=16)
def _level(*up: float) -> np.ndarray:
    return level_frame(np.array(up))


def usable_rows(points: np.ndarray, sensor: np.ndarray) -> np.ndarray:
    """Indices of the (N, 3) finite points for the networks to choose from. Raises `RefusedError`."""
    if not len(points):
        raise RefusedError(Refusal.EMPTY, "the crop has no finite point")
    if len(points) > MAX_CROP_POINTS:
        raise RefusedError(Refusal.IMPLAUSIBLE, f"the crop has over {MAX_CROP_POINTS:,} points: thin it, or cut it up")
    rows = spread_indices(len(points), _CANDIDATES)
    offsets, near, distance, extent = _measure(
        points if len(rows) == len(points) else points.take(rows, axis=0), sensor
    )
    if not len(near):
        rows = np.flatnonzero(points.any(axis=1))
        rows = rows[spread_indices(len(rows), _CANDIDATES)]
        _require_points(len(rows))
        offsets, near, distance, extent = _measure(points.take(rows, axis=0), sensor)
    _require_points(len(rows))
    _require_plausible(distance, extent, offsets, near)
    return rows[near]


@compiled()
def _measure(points: np.ndarray, sensor: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The points' (3, N) offsets from the sensor, which of them are no strays, and their bulk's distance and extent.

    The second is empty if any point is (0, 0, 0), which is how drivers write a missing return.
    """
    count = len(points)
    offsets, middle, reach = np.empty((3, count)), np.empty(3), np.zeros(count)
    for i in range(count):
        if not (points[i, 0] or points[i, 1] or points[i, 2]):
            return offsets, np.empty(0, np.bool_), 0.0, 0.0
        for axis in range(3):
            offsets[axis, i] = min(max(points[i, axis], -1e30), 1e30) - sensor[axis]
    for axis in range(3):
        middle[axis] = _ranked(offsets[axis].copy(), count // 2)
        for i in range(count):
            reach[i] += (offsets[axis, i] - middle[axis]) ** 2
    radius = math.sqrt(_ranked(reach.copy(), int((1 - _STRAY_SHARE) * (count - 1))))
    return offsets, reach <= (2 * radius + 3) ** 2, math.sqrt((middle * middle).sum()), 2 * radius


@compiled()
def _ranked(values: np.ndarray, rank: int) -> float:
    """The value of that rank, by a quickselect without branches to mispredict, which overwrites the values."""
    count, above = len(values), np.empty_like(values)
    while True:
        pivot, lower, higher = values[int(count * 0.618)], 0, 0
        for i in range(count):
            values[lower] = above[higher] = value = values[i]
            lower, higher = lower + (value < pivot), higher + (value > pivot)
        if rank < lower:
            count = lower
        elif rank >= count - higher:
            values, above, rank, count = above, values, rank - (count - higher), higher
        else:
            return float(pivot)


def _require_points(count: int) -> None:
    if count < MIN_CROP_POINTS:
        raise RefusedError(
            Refusal.TOO_SPARSE, f"{count} usable points are too few to tell; {MIN_CROP_POINTS} are needed"
        )


def _is_broad(columns: np.ndarray) -> bool:
    """Whether (3, N) points spread far in two directions. A bus in the next lane is as long as a small sweep."""
    return bool(np.linalg.eigvalsh(np.cov(columns))[1] > _BROADEST**2)


def _require_plausible(distance: float, extent: float, columns: np.ndarray, near: np.ndarray) -> None:
    if extent > MAX_EXTENT and distance > extent / 2 and extent > 100:
        cause = "it is probably in millimetres or centimetres: convert it to metres"
    elif extent > MAX_EXTENT or (extent > 15 and distance < extent / 4 and _is_broad(columns[:, near])):
        cause = "it is probably a whole sweep: cut it into one crop for each object"
    elif distance > MAX_RANGE:
        cause = "it is probably in map coordinates: give the sensor's position in the same frame"
    else:
        return
    raise RefusedError(
        Refusal.IMPLAUSIBLE, f"the crop is {extent:.4g} m across and {distance:.4g} m from the sensor, so {cause}"
    )
