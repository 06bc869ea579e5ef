"""Completing the crops of a frame together, in the time there is, and following them from frame to frame."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spac_core.common.limits import DEFAULT_POINTS
from spac_core.completion.completer import Completer
from spac_core.completion.results import Completion, Refusal
from spac_core.inference.sample import sample_crop
from spac_core.pipeline.phantoms import phantoms
from spac_core.pipeline.results import ScanResult, SceneObject
from spac_core.pipeline.scans import Crop, FrameContext, Scan
from spac_core.scene import sweep
from spac_core.tracking.tracker import Tracker

BATCH = 32
"""This many crops of a frame are completed however short the time."""
MAX_STREAMS = 16


@dataclass(frozen=True, eq=False)
class _Job:
    scan: Scan
    crop: Crop
    points: np.ndarray

    @property
    def is_cluster(self) -> bool:
        return self.scan.free_space is not None and self.crop.detection is None

    @property
    def distance(self) -> float:
        return math.dist(self.points[0].tolist(), self.scan.origin.tolist()) if len(self.points) else math.inf


class Pipeline:
    """Scans that have a `moment` are tracked, each stream by itself. The others are completed as they are."""

    def __init__(self, completer: Completer) -> None:
        self.completer = completer
        self._trackers: dict[Hashable, Tracker] = {}
        # In the last full batch, by `is_cluster`: a bare sweep's crops are mostly clutter, which costs far less.
        self._seconds_per_crop = {False: 0.003, True: 0.003}

    def warm_up(self, points: int = DEFAULT_POINTS) -> None:
        """Raises ValueError if the model cannot complete a crop that comes without a box."""
        self.completer.warm_up(points)
        (crop, box), tracker = sample_crop(), Tracker(self.completer)
        self.completer.complete([crop] * BATCH, boxes=[box] * BATCH, points=min(points, DEFAULT_POINTS))
        for stamp in (0.0, 0.1):
            tracker.update([crop], stamp, points=points)
        sweep.warm_up()

    def complete(
        self, scans: Sequence[Scan], points: int = DEFAULT_POINTS, seconds: float = math.inf
    ) -> list[ScanResult]:
        """One answer for each scan. The crops that `seconds` leaves no time for, the farthest, are passed through."""
        deadline = time.perf_counter() + seconds
        jobs = {
            crop: _Job(scan, crop, scan.cloud.points.take(crop.rows, axis=0)) for scan in scans for crop in scan.crops
        }
        waiting = [job for job in jobs.values() if not job.crop.background]
        if len(waiting) > BATCH:
            waiting.sort(key=lambda job: job.distance)
        done: dict[Crop, Completion] = {}
        while waiting:
            start, kind = time.perf_counter(), waiting[0].is_cluster
            room = (deadline - start) / self._seconds_per_crop[kind]
            size = int(min(max(room, 0 if done else BATCH), len(waiting)))
            if size < min(BATCH // 4, len(waiting)):
                break
            batch, waiting = waiting[:size], waiting[size:]
            done |= self._complete(batch, points)
            if size >= BATCH:
                self._seconds_per_crop[kind] = (time.perf_counter() - start) / size
        for scan in scans:
            if clusters := {crop: done[crop] for crop in scan.crops if crop in done and jobs[crop].is_cluster}:
                done |= phantoms(scan, clusters)
        has_parts = bool(self.completer.part_names)
        return [
            ScanResult(scan, [SceneObject(c, done.get(c) or _passed_over(jobs[c])) for c in scan.crops], has_parts)
            for scan in scans
        ]

    def _complete(self, batch: list[_Job], points: int) -> dict[Crop, Completion]:
        moments: dict[FrameContext | None, list[_Job]] = defaultdict(list)
        for job in batch:
            moments[job.scan.moment].append(job)
        done: dict[Crop, Completion] = {}
        for moment, jobs in moments.items():
            crops = [job.points for job in jobs]
            known: dict[str, Any] = {
                "sensor_origin": np.array([job.scan.origin for job in jobs]),
                "up": np.array([job.scan.up for job in jobs]),
                "hints": [job.crop.detection for job in jobs],
                "free_space": [job.scan.free_space for job in jobs],
            }
            if moment is None:
                results = self.completer.complete(crops, points=points, warn=False, **known)
            else:
                tracker, ids = self._tracker(moment.stream), [job.crop.track_id(moment.track_by) for job in jobs]
                results = tracker.update(crops, moment.stamp, ids, moment.pose, points=points, warn=False, **known)
            done |= {job.crop: result for job, result in zip(jobs, results, strict=True)}
        return done

    def _tracker(self, stream: Hashable) -> Tracker:
        """The stream that has been silent longest makes room."""
        tracker = self._trackers.pop(stream, None)
        self._trackers[stream] = Tracker(self.completer) if tracker is None else tracker
        if len(self._trackers) > MAX_STREAMS:
            del self._trackers[next(iter(self._trackers))]
        return self._trackers[stream]


def complete_frame(completer: Completer, scans: Sequence[Scan], points: int = DEFAULT_POINTS) -> list[ScanResult]:
    """One answer for each scan, with no memory of others."""
    return Pipeline(completer).complete(scans, points)


def _passed_over(job: _Job) -> Completion:
    if job.crop.background:
        return Completion.passed_through(job.points, Refusal.NOT_RECOGNISED, "its size is not that of a road user")
    return Completion.passed_through(job.points, Refusal.OVERLOAD, "nearer objects took the time there was")
