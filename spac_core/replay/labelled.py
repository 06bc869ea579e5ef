"""Scores against labelled boxes, each beside what the crop alone would get."""

from collections import Counter
from typing import Any

import numpy as np

from spac_core.common.labels import VEHICLES
from spac_core.geometry.boxes import Box
from spac_core.geometry.overlap import box_iou, inside_label, tight_box
from spac_core.io.detections import known_label
from spac_core.replay.coverage import Coverage
from spac_core.replay.scored_frame import ScoredFrame, Sighting
from spac_core.replay.statistics import Breakdown, groups_of

# Vehicles count as found, and anything as a phantom, within this range in metres; found from this many points and IoU.
FINDING_RANGE = 30.0
FINDING_POINTS = 50
FINDING_IOU = 0.5


class LabelledScores:
    def __init__(self, field_of_view: float) -> None:
        """`field_of_view` is the angle in degrees, about the sensor's x axis, within which everything is labelled."""
        self._field_of_view = field_of_view
        self._scores = Breakdown()
        self._coverage = Coverage(self._scores)
        self._counts: Counter[str] = Counter()
        self._phantoms: Counter[str] = Counter()

    def add(self, scored: ScoredFrame) -> None:
        if scored.labels is None:
            return
        self._counts["frames"] += 1
        taken: set[Sighting] = set()
        for label in scored.labels:
            kind, held = known_label(label.label), scored.cloud[inside_label(scored.cloud, label.box)]
            self._coverage.gather(label, held, scored.stamp)
            if sighting := scored.match(label.box, taken):
                figures = _compare(sighting, label.box)
                groups = groups_of(kind, float(np.hypot(*label.box.centre[:2])), len(sighting.observed))
                sighting.label, sighting.figures = label, sighting.figures | figures
                self._scores.add(groups, figures)
                self._coverage.add(label, sighting, groups)
            if kind in VEHICLES and len(held) >= FINDING_POINTS and self._in_sight(label.box):
                self._counts["vehicles"] += 1
                self._counts["found"] += bool(sighting and sighting.completed and figures["iou"] >= FINDING_IOU)
        self._phantoms.update(item.source.completion.label for item in scored.sightings if self._is_phantom(item))
        self._coverage.close_tracks(scored.stamp)

    def summary(self) -> dict[str, Any] | None:
        counts = self._counts
        if not counts["frames"]:
            return None
        self._coverage.close_tracks()
        finding = {
            "field_of_view_deg": self._field_of_view,
            "frames": counts["frames"],
            "vehicles": counts["vehicles"],
            "recall": round(counts["found"] / counts["vehicles"], 4) if counts["vehicles"] else None,
            "phantoms_per_frame": round(self._phantoms.total() / counts["frames"], 4),
            "phantoms_by_class": dict(self._phantoms.most_common()),
        }
        return self._scores.summary() | {"finding": finding}

    def _in_sight(self, box: Box) -> bool:
        x, y, _ = box.centre
        return bool(np.hypot(x, y) < FINDING_RANGE and abs(np.degrees(np.arctan2(y, x))) <= self._field_of_view / 2)

    def _is_phantom(self, sighting: Sighting) -> bool:
        """An object made of what has no label or of a second piece of one, or a vehicle made of a person."""
        if not sighting.completed or not self._in_sight(sighting.box):
            return False
        is_vehicle = sighting.source.completion.label in VEHICLES
        return sighting.label is None or (is_vehicle and known_label(sighting.label.label) in ("pedestrian", "cyclist"))


def _compare(sighting: Sighting, truth: Box) -> dict[str, float]:
    # The tightest box measures points alone, so it means the same for the completion and for the crop.
    alone = tight_box(sighting.observed)
    whole = tight_box(sighting.points) if sighting.completed else alone
    figures = {"iou": box_iou(whole, truth), "crop_iou": box_iou(alone, truth)}
    for prefix, box, heading in (("", whole, sighting.box if sighting.completed else alone), ("crop_", alone, alone)):
        figures[f"{prefix}centre_cm"] = 100 * np.hypot(*(box.centre - truth.centre)[:2])
        figures[f"{prefix}heading_deg"] = np.degrees(np.arcsin(abs(np.sin(heading.yaw - truth.yaw))))
    figures["completed"] = sighting.completed
    if sighting.completed:
        figures["backwards"] = np.cos(sighting.box.yaw - truth.yaw) < 0
    hint = sighting.source.detection
    if sighting.completed or hint:
        figures["published_iou"] = box_iou(sighting.box, truth)
    if hint:
        figures["detection_iou"] = box_iou(hint.box.transformed(sighting.to_level), truth)
    return {name: float(value) for name, value in figures.items()}
