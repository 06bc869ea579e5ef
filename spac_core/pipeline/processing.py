"""Completing the crops of a frame together, in the time there is, and following them from frame to frame."""

from __future__ import annotations

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from spac_core.common.limits import DEFAULT_POINTS
from spac_core.common.recent import RecentTable
from spac_core.completion.completer import Completer
from spac_core.completion.crop import Crop
from spac_core.completion.results import Completion, Refusal
from spac_core.completion.sweeps import is_reported
from spac_core.geometry.nearest import nearest_rows
from spac_core.inference.sample import sample_crop
from spac_core.io.cloud import Cloud
from spac_core.pipeline.obstacles import obstacle_rows
from spac_core.pipeline.results import ScanResult
from spac_core.pipeline.scans import FrameContext, Scan, cut_sweep
from spac_core.pipeline.scope import Scope

if TYPE_CHECKING:
    from spac_core.tracking.tracker import Tracker

BATCH = 32
"""This many crops of a frame are completed however short the time."""
MAX_STREAMS = 16


class Pipeline:
    """Scans that have a `context` are tracked, each stream by itself. The others are completed as they are."""

    def __init__(self, completer: Completer) -> None:
        self.completer = completer
        self._trackers: RecentTable[Hashable, Tracker] = RecentTable(MAX_STREAMS)
        self._track_numbers = itertools.count()
        self._seconds_per_crop = 0.003
        """In the last full batch."""

    def warm_up(self, points: int = DEFAULT_POINTS) -> None:
        """Raises ValueError if the model cannot complete a crop that comes without a box."""
        self.completer.warm_up(points)
        (crop, box), tracker = sample_crop(), self._new_tracker(itertools.count())
        self.completer.complete([crop] * BATCH, boxes=[box] * BATCH, points=min(points, DEFAULT_POINTS))
        for stamp in (0.0, 0.1):
            tracker.update([crop], stamp, points=points)
        nearest_rows(crop, crop)
        for kind in ("float32", "float64"):
            obstacle_rows(cut_sweep(self.completer, Cloud(crop.astype(kind)), detections=[], scope=Scope(box)))

    def complete(
        self, scans: Sequence[Scan], points: int = DEFAULT_POINTS, seconds: float = math.inf
    ) -> list[ScanResult]:
        """One result for each scan. The crops that `seconds` leaves no time for, the farthest, are passed through."""
        deadline = time.perf_counter() + seconds
        records = [[_placed(crop, scan) for crop in scan.crops] for scan in scans]
        contexts = {}
        for scan, crops in zip(scans, records, strict=True):
            for crop in crops:
                if scan.scope.excludes(crop.points, scan.origin):
                    cause = "it is beyond max_range, or within body_box"
                    crop.completion = Completion.passed_through(crop.points, Refusal.EXCLUDED, cause)
                else:
                    contexts[crop] = scan.context
        waiting = sorted(contexts, key=_urgency) if len(contexts) > BATCH else list(contexts)
        while waiting:
            start, is_first = time.perf_counter(), len(waiting) == len(contexts)
            size = int(min(max((deadline - start) / self._seconds_per_crop, BATCH * is_first), len(waiting)))
            if size < min(BATCH // 4, len(waiting)):
                break
            frames: dict[FrameContext | None, list[Crop]] = defaultdict(list)
            for crop in waiting[:size]:
                frames[contexts[crop]].append(crop)
            for context, crops in frames.items():
                self._complete(crops, context, points)
            waiting = waiting[size:]
            if size >= BATCH:
                self._seconds_per_crop = (time.perf_counter() - start) / size
        for crop in waiting:
            cause = "nearer objects took the time there was"
            crop.completion = Completion.passed_through(crop.points, Refusal.OVERLOAD, cause)
        return list(map(self._result, scans, records))

    def _complete(self, crops: list[Crop], context: FrameContext | None, points: int) -> None:
        if context is None:
            self.completer.complete_crops(crops, points)
        else:
            self._tracker(context.stream).update_crops(crops, context.stamp, context.pose, points)

    def _result(self, scan: Scan, crops: list[Crop]) -> ScanResult:
        objects = list(filter(is_reported, crops))
        for index, crop in enumerate(objects):
            crop.instance = index if crop.proposal else crop.instance
        rejected = [crop for crop in crops if not is_reported(crop)]
        return ScanResult(scan, objects, bool(self.completer.part_names), rejected)

    def _tracker(self, stream: Hashable) -> Tracker:
        tracker = self._trackers.get(stream)
        return self._trackers.put(stream, self._new_tracker(self._track_numbers) if tracker is None else tracker)

    def _new_tracker(self, numbers: Iterator[int]) -> Tracker:
        from spac_core.tracking.tracker import Tracker  # SciPy takes longer to import than a file takes to complete

        return Tracker(self.completer, numbers)


def complete_frame(completer: Completer, scans: Sequence[Scan], points: int = DEFAULT_POINTS) -> list[ScanResult]:
    """One result for each scan, with no memory of others."""
    return Pipeline(completer).complete(scans, points)


def _placed(crop: Crop, scan: Scan) -> Crop:
    """A copy that knows its sensor and its trusted id, so that the scan itself can be completed again."""
    by = scan.context.track_by if scan.context else "position"
    trusted = by == "ids" or (by == "auto" and crop.detection is not None)
    up = crop.up if crop.proposal else scan.up  # a proposal leans with its own ground
    key = crop.id if trusted and crop.id else None
    return replace(crop, origin=scan.origin, up=up, classes=scan.scope.classes, track_key=key)


def _urgency(crop: Crop) -> tuple[bool, float]:
    """Least for the nearest, but unlikely proposals come after all else."""
    distance = math.dist(crop.points[0].tolist(), crop.origin.tolist()) if len(crop.points) else math.inf
    return bool(crop.proposal and not crop.proposal.is_likely), distance
