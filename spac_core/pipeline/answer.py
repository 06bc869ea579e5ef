"""Completing all the crops of a frame in one batch, and putting together each input's answer."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from spac_core.completion import Completion, Refusal
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.limits import DEFAULT_POINTS
from spac_core.pipeline.cut import Crop, Scan

if TYPE_CHECKING:
    from spac_core.completer import Completer

BATCH = 32


@dataclass(frozen=True, eq=False)
class SceneObject:
    crop: Crop
    completion: Completion

    @property
    def detection(self) -> Detection:
        """The object as it is published. One that was passed through keeps the box and class of its detector."""
        result, hint = self.completion, self.crop.detection
        identity = hint.id if hint and hint.id else str(self.crop.instance)
        if hint and result.refusal:
            return Detection(hint.box, hint.label or result.label, hint.score, identity)
        return Detection(result.box, result.label, result.confidence, identity)


@dataclass(frozen=True, eq=False)
class Answer:
    """What comes back for one scan, in its frame."""

    scan: Scan
    objects: list[SceneObject]

    def cloud(self, keep: Container[str] = ("intensity",)) -> Cloud:
        """Each object's observed and then generated points. The input's fields in `keep` are 0 on the generated."""
        source, results = self.scan.cloud, [item.completion for item in self.objects]
        observed = _join([result.observed for result in results], np.empty(0, bool))
        instances = np.array([item.crop.instance for item in self.objects], np.float64)
        fields = {
            "instance": np.repeat(_narrowest(instances), [len(result.points) for result in results]),
            "observed": observed.view(np.uint8),
            "confidence": _join([result.point_confidence for result in results], np.empty(0, np.float32)),
        }
        rows = _join([item.crop.rows for item in self.objects], np.empty(0, np.intp))
        for name, values in source.fields.items():
            if name in keep:
                while name in fields:
                    name = f"input_{name}"
                fields[name] = np.zeros((len(observed), *values.shape[1:]), values.dtype)
                fields[name][observed] = values[rows]
        return Cloud(_join([result.points for result in results], source.points[:0]), fields, source.viewpoint)

    def interface(self) -> Cloud:
        """The observed points that the edge detector chose."""
        parts = [item.completion.points[item.completion.interface] for item in self.objects]
        return Cloud(_join(parts, self.scan.cloud.points[:0]))

    def detections(self) -> list[Detection]:
        return [item.detection for item in self.objects]

    def refusals(self) -> Counter[Refusal]:
        return Counter(item.completion.refusal for item in self.objects if item.completion.refusal)

    def faults(self) -> list[str]:
        """Why crops were implausible. These are faults in the input, which the user must be told."""
        return [item.completion.message for item in self.objects if item.completion.refusal is Refusal.IMPLAUSIBLE]


def complete_frame(
    completer: Completer, scans: Sequence[Scan], points: int = DEFAULT_POINTS, seconds: float = math.inf
) -> list[Answer]:
    """One answer for each scan, from one call of the completer.

    With a limit in `seconds`, crops are instead completed BATCH at a time, nearest their sensor first, and those that
    there is no time for are passed through. The first batch is always completed.
    """
    start = time.perf_counter()
    seen = {crop: scan.cloud.points.take(crop.rows, axis=0) for scan in scans for crop in scan.crops}
    jobs = [(scan, crop) for scan in scans for crop in scan.crops if not crop.background]
    size = BATCH if seconds < math.inf else max(len(jobs), 1)
    if len(jobs) > size:
        jobs.sort(key=lambda job: _distance(seen[job[1]], job[0].origin))
    done: dict[Crop, Completion] = {}
    for first in range(0, len(jobs), size):
        batch = jobs[first : first + size]
        if done and (time.perf_counter() - start) * (1 + len(batch) / len(done)) > seconds:
            break
        results = completer.complete(
            [seen[crop] for _, crop in batch],
            sensor_origin=np.array([scan.origin for scan, _ in batch]),
            up=np.array([scan.up for scan, _ in batch]),
            points=points,
            warn=False,
        )
        done |= {crop: result for (_, crop), result in zip(batch, results, strict=True)}
    return [
        Answer(scan, [SceneObject(crop, done.get(crop) or _passed_over(crop, seen[crop])) for crop in scan.crops])
        for scan in scans
    ]


def _passed_over(crop: Crop, points: np.ndarray) -> Completion:
    if crop.background:
        return Completion.passed_through(points, Refusal.NOT_RECOGNISED, "its size is not that of a road user")
    return Completion.passed_through(points, Refusal.OVERLOAD, "nearer objects took the time there was")


def _distance(points: np.ndarray, origin: np.ndarray) -> float:
    return float(np.hypot.reduce(points - origin, axis=1).min(initial=np.inf))


def _join(parts: list[np.ndarray], empty: np.ndarray) -> np.ndarray:
    return np.concatenate([empty, *parts], dtype=empty.dtype)


def _narrowest(instances: np.ndarray) -> np.ndarray:
    """Whole numbers as int32, or as a wider type of PointField's where they do not fit."""
    for kind in (np.int32, np.uint32):
        if ((instances >= np.iinfo(kind).min) & (instances <= np.iinfo(kind).max)).all():
            return instances.astype(kind)
    return instances
