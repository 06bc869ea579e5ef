"""Counting what went in and came out, and how long it took."""

import re
from collections import Counter
from typing import Any

from spac_core.pipeline import ScanResult
from spac_core.replay.statistics import EvenSample, Percentiles
from spac_core.replay.stream import BagFrame

MAX_NAMES = 20
"""Of kinds of problem, and of frame ids."""
MAX_TEXT = 500


class Tally:
    def __init__(self) -> None:
        self.frames = 0
        self._messages = Counter(answered=0, refused=0)
        self._classes: Counter[str] = Counter()
        self._refusals: Counter[str] = Counter()
        self._problems: dict[str, dict[str, Any]] = {}
        self._frame_ids: set[str] = set()
        self._latency = Percentiles()
        self._timeline: EvenSample[dict[str, float]] = EvenSample(1000)
        self._start = self._end = 0

    @property
    def recorded_seconds(self) -> float:
        """How long the frames took to record, the last one included."""
        return (self._end - self._start) / 1e9 * self.frames / max(self.frames - 1, 1)

    def answered(self, frame: BagFrame, answers: list[ScanResult], seconds: float) -> None:
        self._start, self._end = self._start if self.frames else frame.time, frame.time
        self.frames += 1
        self._messages["answered"] += len(answers)
        if len(self._frame_ids) < MAX_NAMES:
            self._frame_ids.add(frame.header.frame_id[:MAX_TEXT])
        results = [item.completion for answer in answers for item in answer.objects]
        self._classes.update(result.label for result in results)
        self._refusals.update(result.refusal.value for result in results if result.refusal)
        for answer in answers:
            for fault in answer.faults():
                self.problem(f"implausible crop: {fault}")
        self._latency.add(1000 * seconds)
        moment = {"seconds": (frame.time - self._start) / 1e9, "latency_ms": round(1000 * seconds, 2)}
        self._timeline.offer(lambda: moment | {"completed": sum(not result.refusal for result in results)})

    def refused(self, count: int) -> None:
        self._messages["refused"] += count

    def problem(self, text: str, count: int = 1) -> None:
        """Problems that differ only in their numbers are counted together, under the first."""
        kind = re.sub(r"\d[\d.,e+-]*", "", text[:MAX_TEXT])
        if kind not in self._problems and len(self._problems) >= MAX_NAMES:
            kind = text = "other problems"
        self._problems.setdefault(kind, {"first": text[:MAX_TEXT], "count": 0})["count"] += count

    def summary(self) -> dict[str, Any]:
        return {
            "frames": self.frames,
            "frame_ids": sorted(self._frame_ids),
            "messages": dict(self._messages),
            "problems": list(self._problems.values()),
            "objects_by_class": dict(self._classes.most_common()),
            "refusals_by_reason": dict(self._refusals.most_common()),
            "latency_ms": self._latency.summary(),
        }

    def timeline(self) -> list[dict[str, float]]:
        return self._timeline.items
