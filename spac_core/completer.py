"""Crops in metres in, whole objects in metres out."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from spac_core.completion import Completion, CropWarning, Refusal
from spac_core.geometry.boxes import Box
from spac_core.geometry.view import View, level_frame
from spac_core.inference import Finding, Inference, Prior, load_inference
from spac_core.limits import DEFAULT_POINTS, MAX_GENERATED_POINTS
from spac_core.screening import RefusedError, finite_points, require_points, usable_rows


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A crop that passed screening."""

    index: int
    rows: np.ndarray
    """The points that the view was chosen from."""
    view: View


class Completer:
    """Completes crops of single objects. One thread at a time may use it."""

    def __init__(self, inference: Inference) -> None:
        self._inference = inference

    @classmethod
    def load(cls, weights: str | Path | None = None, device: str | torch.device | None = None) -> Completer:
        """Load a weights file, by default the shipped one, onto a device, by default CUDA where there is one."""
        return cls(load_inference(weights or "lidar", device))

    @property
    def device(self) -> torch.device:
        return self._inference.device

    def warm_up(self) -> None:
        """Compile and load every kernel now, so that the first real call is as quick as the rest."""
        box = Box(np.array([10.0, 0, 0]), np.array([4.4, 1.8, 1.5]))
        crop = box.from_local(np.random.default_rng(0).uniform(-0.5, 0.5, (300, 3)) * box.size)
        self.complete([crop, crop], boxes=[box, None])

    def complete(
        self,
        crops: Sequence[ArrayLike],
        sensor_origin: ArrayLike | None = None,
        boxes: Sequence[Box | None] | None = None,
        points: int = DEFAULT_POINTS,
        up: ArrayLike | None = None,
        warn: bool = True,
    ) -> list[Completion]:
        """Complete each (N, 3) crop, in metres, with `points` generated points.

        `sensor_origin` and `up` are (3,) or one row per crop, in the crops' frame: by default the origin and +z.
        A crop with a box is taken to be an object in just that box. What cannot be completed comes back as it was,
        with a `refusal`; if the input itself is at fault, there is also a `CropWarning` unless `warn` is off.
        """
        clouds = [finite_points(crop, index) for index, crop in enumerate(crops)]
        sensors = _per_crop("sensor_origin", (0, 0, 0) if sensor_origin is None else sensor_origin, len(clouds))
        boxes = _checked_boxes(boxes, len(clouds))
        levels = _levels(_per_crop("up", (0, 0, 1) if up is None else up, len(clouds)), boxes)
        if not 0 <= points <= MAX_GENERATED_POINTS:
            raise ValueError(f"points must be from 0 to {MAX_GENERATED_POINTS:,}, not {points}")

        results: dict[int, Completion] = {}
        candidates = []
        for index, cloud in enumerate(clouds):
            try:
                rows = usable_rows(cloud, sensors[index])
                view = View.of(cloud.take(rows, axis=0), sensors[index], levels[index], self._inference.input_points)
                require_points(view.distinct)
                candidates.append(_Candidate(index, rows, view))
            except RefusedError as error:
                results[index] = Completion.passed_through(cloud.copy(), error.refusal, str(error))
                if warn and error.refusal is Refusal.IMPLAUSIBLE:
                    warnings.warn(f"crop {index} was not completed: {error}", CropWarning, stacklevel=2)

        priors = [None if box is None else Prior(box) for box in boxes]
        findings = self._inference([c.view for c in candidates], [priors[c.index] for c in candidates], points)
        for candidate, finding in zip(candidates, findings, strict=True):
            results[candidate.index] = _join(clouds[candidate.index], candidate, finding, boxes[candidate.index])
        return [results[index] for index in range(len(clouds))]


def _join(cloud: np.ndarray, candidate: _Candidate, finding: Finding | None, box: Box | None) -> Completion:
    if finding is None:
        return Completion.passed_through(cloud.copy(), Refusal.NOT_RECOGNISED, "the model does not know such a shape")
    points = np.concatenate([cloud, finding.points.astype(cloud.dtype)])
    observed, interface = np.arange(len(points)) < len(cloud), np.zeros(len(points), dtype=bool)
    interface[candidate.rows[finding.interface]] = True
    confidences = np.concatenate([np.ones(len(cloud), dtype=np.float32), finding.point_confidence])
    box, part = box or finding.box, _parts(cloud, candidate, finding)
    return Completion(points, observed, interface, confidences, finding.label, box, finding.confidence, part=part)


def _parts(cloud: np.ndarray, candidate: _Candidate, finding: Finding) -> np.ndarray | None:
    """An observed point has the part of the nearest point that the model saw."""
    if finding.parts is None:
        return None
    seen, generated = np.split(finding.parts.astype(np.uint8), [len(finding.parts) - len(finding.points)])
    nearest = KDTree(cloud[candidate.rows[candidate.view.indices[: len(seen)]]]).query(cloud.clip(-1e30, 1e30))[1]
    return np.concatenate([seen[nearest], generated])


def _per_crop(name: str, value: ArrayLike, count: int) -> np.ndarray:
    vectors = np.asarray(value, dtype=np.float64)
    if vectors.shape not in ((3,), (count, 3)) or not np.isfinite(vectors).all():
        raise ValueError(f"{name} must be three finite numbers, or three for each of the {count} crops, not {value!r}")
    return np.broadcast_to(vectors, (count, 3))


def _checked_boxes(boxes: Sequence[Box | None] | None, count: int) -> Sequence[Box | None]:
    if boxes is None:
        return [None] * count
    if len(boxes) != count or not all(box is None or isinstance(box, Box) for box in boxes):
        raise ValueError(f"boxes must hold one Box or None for each of the {count} crops")
    if any(box is not None and box.size.min() <= 0 for box in boxes):
        raise ValueError("a box's length, width and height must be above zero")
    return boxes


def _levels(ups: np.ndarray, boxes: Sequence[Box | None]) -> list[np.ndarray]:
    """For each crop a rotation whose z is up; a given box knows best."""
    if not ups.any(axis=1).all():
        raise ValueError("up must be a direction, not (0, 0, 0)")
    frames = {up: level_frame(np.array(up)) for up in set(map(tuple, ups))}
    return [frames[tuple(up)] if box is None else box.rotation for up, box in zip(ups, boxes, strict=True)]
