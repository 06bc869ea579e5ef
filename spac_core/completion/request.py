"""One call's arguments, checked, and its crops, screened and made ready for the networks."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spac_core.common.limits import MAX_GENERATED_POINTS
from spac_core.completion.hints import Hint
from spac_core.completion.results import Completion, CropWarning, Refusal
from spac_core.completion.screening import RefusedError, finite_points, require_points, usable_rows
from spac_core.geometry.boxes import Box
from spac_core.geometry.canonical import CanonicalCrop, level_frame
from spac_core.geometry.free_space import FreeSpace
from spac_core.io.detections import Detection

Sweeps = FreeSpace | Sequence[FreeSpace | None] | None
"""One for all the crops, or one for each."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A crop that passed screening, with what the caller said of it."""

    index: int
    cloud: np.ndarray
    """(N, 3) its finite points."""
    rows: np.ndarray
    """Those that the canonical crop was chosen from."""
    canonical: CanonicalCrop
    box: Box | None
    hint: Hint | None
    sweep: FreeSpace | None


class Request:
    """The arguments are those of `Completer.complete`; a canonical crop has `input_points` points. Raises ValueError."""

    def __init__(
        self,
        crops: Sequence[ArrayLike],
        input_points: int,
        points: int,
        sensor_origin: ArrayLike | None = None,
        up: ArrayLike | None = None,
        boxes: Sequence[Box | None] | None = None,
        hints: Sequence[Hint | None] | None = None,
        free_space: Sweeps = None,
    ) -> None:
        clouds = [finite_points(crop, index) for index, crop in enumerate(crops)]
        self.count = count = len(clouds)
        sensors = _vectors("sensor_origin", (0, 0, 0) if sensor_origin is None else sensor_origin, count)
        ups = _vectors("up", (0, 0, 1) if up is None else up, count).tolist()
        boxes, hints = one_each("boxes", boxes, count, Box), one_each("hints", hints, count, Detection, Box)
        sweeps = [free_space] * count if isinstance(free_space, FreeSpace) else free_space
        sweeps = one_each("free_space", sweeps, count, FreeSpace)
        if not all(map(any, ups)):
            raise ValueError("up must be a direction, not (0, 0, 0)")
        if any(box and box.size.min() <= 0 for box in boxes):
            raise ValueError("a box's length, width and height must be above zero")
        if not isinstance(points, int | np.integer) or not 0 <= points <= MAX_GENERATED_POINTS:
            raise ValueError(f"points must be a whole number from 0 to {MAX_GENERATED_POINTS:,}, not {points!r}")

        self.points = int(points)
        self.candidates: list[Candidate] = []
        self._refused: dict[int, Completion] = {}
        for index, (cloud, sensor, box) in enumerate(zip(clouds, sensors, boxes, strict=True)):
            try:
                rows = usable_rows(cloud, sensor)
                level = box.rotation if box else _level(*ups[index])  # a given box knows best which way is up
                canonical = CanonicalCrop.of(cloud.take(rows, axis=0), sensor, level, input_points)
                require_points(canonical.distinct)
                self.candidates.append(Candidate(index, cloud, rows, canonical, box, hints[index], sweeps[index]))
            except RefusedError as error:
                self._refused[index] = Completion.passed_through(cloud.copy(), error.refusal, str(error))

    def warn(self) -> None:
        """Warn the caller's caller of each crop that is a fault in the input."""
        for index, result in self._refused.items():
            if result.refusal is Refusal.IMPLAUSIBLE:
                warnings.warn(f"crop {index} was not completed: {result.message}", CropWarning, stacklevel=3)

    def results(self, answers: Sequence[Completion]) -> list[Completion]:
        """One for each crop, given one for each candidate."""
        results = self._refused | {c.index: answer for c, answer in zip(self.candidates, answers, strict=True)}
        return [results[index] for index in range(self.count)]


def one_each(name: str, values: Any, count: int, *kinds: type) -> list[Any]:
    """The argument `name` as a list with, for each crop, None or one of these kinds."""
    if values is None:
        return [None] * count
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else None
    if listed is None or len(listed) != count or not all(v is None or isinstance(v, kinds) for v in listed):
        names = " or ".join(kind.__name__ for kind in kinds)
        raise ValueError(f"{name} must hold one {names} or None for each of the {count} crops")
    return listed


def _vectors(name: str, value: ArrayLike, count: int) -> np.ndarray:
    vectors = np.asarray(value, dtype=np.float64)
    if vectors.shape not in ((3,), (count, 3)) or not np.isfinite(vectors).all():
        raise ValueError(f"{name} must be three finite numbers, or three for each of the {count} crops, not {value!r}")
    return np.broadcast_to(vectors, (count, 3)).copy()


@lru_cache(maxsize=16)
def _level(*up: float) -> np.ndarray:
    return level_frame(np.array(up))
