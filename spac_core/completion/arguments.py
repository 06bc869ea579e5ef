"""Checking the arguments of `Completer` and `Tracker`. Each function raises ValueError with the cause."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spac_core.common.limits import MAX_GENERATED_POINTS
from spac_core.completion.crop import Crop
from spac_core.completion.results import CropWarning, Refusal
from spac_core.geometry.boxes import Box
from spac_core.geometry.free_space import FreeSpace
from spac_core.io.detections import Detection

Hint = Detection | Box
FreeSpaces = FreeSpace | Sequence[FreeSpace | None] | None
"""One for all the crops, or one for each."""


def make_crops(
    clouds: Sequence[ArrayLike],
    sensor_origin: ArrayLike | None = None,
    up: ArrayLike | None = None,
    boxes: Sequence[Box | None] | None = None,
    hints: Sequence[Hint | None] | None = None,
    free_space: FreeSpaces = None,
) -> list[Crop]:
    """From the arguments of `Completer.complete`."""
    advice = "give a list of N x 3 arrays of x, y, z, such as [cloud[:, :3]]"
    crops = [Crop(finite_rows(as_points(cloud, f"crop {index}", advice))) for index, cloud in enumerate(clouds)]
    count = len(crops)
    origins, ups = sensor_vectors(sensor_origin, up, count)
    boxes, hints = one_each("boxes", boxes, count, Box), one_each("hints", hints, count, Detection, Box)
    spaces = [free_space] * count if isinstance(free_space, FreeSpace) else free_space
    spaces = one_each("free_space", spaces, count, FreeSpace)
    if any(box and box.size.min() <= 0 for box in boxes):
        raise ValueError("a box's length, width and height must be above zero")
    for index, crop in enumerate(crops):
        crop.origin, crop.up, crop.free_space = origins[index], ups[index], spaces[index]
        crop.box, crop.detection = boxes[index], as_detection(hints[index])
    return crops


def as_points(cloud: ArrayLike, name: str, advice: str) -> np.ndarray:
    """(N, 3) in a float type that holds them exactly."""
    points = np.asarray(cloud)
    if points.size == 0:
        points = points.reshape(0, 3)
    if points.ndim != 2 or points.shape[1] != 3 or points.dtype.kind not in "fiu":
        raise ValueError(f"{name} is {points.dtype} of shape {points.shape}: {advice}")
    return points.astype(np.promote_types(points.dtype, np.float32), copy=False)


def finite_rows(points: np.ndarray) -> np.ndarray:
    finite = np.isfinite(points)
    return points if finite.all() else points[finite[:, 0] & finite[:, 1] & finite[:, 2]]


def as_detection(hint: Hint | None) -> Detection | None:
    """A bare box has no score to defend."""
    return Detection(hint, score=0.0) if isinstance(hint, Box) else hint


def sensor_vectors(origin: ArrayLike | None, up: ArrayLike | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(count, 3) positions of the sensor, by default the origin, and up directions, by default +z."""
    origins = _vectors("sensor_origin", (0, 0, 0) if origin is None else origin, count)
    ups = _vectors("up", (0, 0, 1) if up is None else up, count)
    if not ups.any(axis=1).all():
        raise ValueError("up must be a direction, not (0, 0, 0)")
    return origins, ups


def one_each(name: str, values: Any, count: int, *kinds: type) -> list[Any]:
    """The argument `name` as a list with, for each crop, None or one of these kinds."""
    if values is None:
        return [None] * count
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else None
    if listed is None or len(listed) != count or not all(v is None or isinstance(v, kinds) for v in listed):
        names = " or ".join(kind.__name__ for kind in kinds)
        raise ValueError(f"{name} must hold one {names} or None for each of the {count} crops")
    return listed


def check_point_count(points: int) -> None:
    if not isinstance(points, int | np.integer) or not 0 <= points <= MAX_GENERATED_POINTS:
        raise ValueError(f"points must be a whole number from 0 to {MAX_GENERATED_POINTS:,}, not {points!r}")


def warn_of_faults(crops: Sequence[Crop]) -> None:
    """Warn the caller's caller of each crop that is a fault in the input."""
    for index, crop in enumerate(crops):
        if crop.completion.refusal is Refusal.IMPLAUSIBLE:
            warnings.warn(f"crop {index} was not completed: {crop.completion.message}", CropWarning, stacklevel=3)


def _vectors(name: str, value: ArrayLike, count: int) -> np.ndarray:
    vectors = np.asarray(value, dtype=np.float64)
    if vectors.shape not in ((3,), (count, 3)) or not np.isfinite(vectors).all():
        raise ValueError(f"{name} must be three finite numbers, or three for each of the {count} crops, not {value!r}")
    return np.broadcast_to(vectors, (count, 3)).copy()
