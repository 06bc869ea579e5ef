"""Scores against labelled boxes, each beside what the crop alone would get."""

from dataclasses import replace
from typing import Any

import numpy as np

from spac_core.geometry.boxes import Box
from spac_core.geometry.overlap import box_iou, tight_box
from spac_core.io.detections import Detection, known_label
from spac_core.replay.coverage import Coverage
from spac_core.replay.finding import FindingScores
from spac_core.replay.scored_frame import ScoredFrame, Sighting
from spac_core.replay.statistics import Breakdown, groups_of


class LabelledScores:
    def __init__(self, field_of_view: float) -> None:
        """`field_of_view` is the angle in degrees, about the sensor's x axis, within which everything is labelled."""
        self._scores, self._finding = Breakdown(), FindingScores(field_of_view)
        self._coverage = Coverage(self._scores)

    def add(self, scored: ScoredFrame) -> None:
        if scored.labels is None:
            return
        taken: set[Sighting] = set()
        for label, held in scored.held.items():
            self._coverage.gather(label, held, scored.stamp)
            if sighting := scored.match(label.box, taken):
                figures, distance = _compare(sighting, label.box), float(np.hypot(*label.box.centre[:2]))
                groups = groups_of(known_label(label.label), distance, len(sighting.observed))
                sighting.label, sighting.figures = label, sighting.figures | figures
                self._scores.add(groups, figures)
                self._coverage.add(label, sighting, groups)
        self._coverage.close_tracks(scored.stamp)
        self._judge(scored, scored.labels)

    def summary(self) -> dict[str, Any] | None:
        finding = self._finding.summary()
        if not finding["frames"]:
            return None
        self._coverage.close_tracks()
        return self._scores.summary() | {"finding": finding}

    def _judge(self, scored: ScoredFrame, labels: list[Detection]) -> None:
        """Mark the frame's misses and phantoms."""
        found = [sighting for sighting in scored.sightings if sighting.completed]
        counts = [len(scored.held[label]) for label in labels]
        verdict = self._finding.add(labels, counts, list(map(_by_track, found)), scored.stamp / 1e9, scored.to_fixed)
        scored.misses.extend(labels[row] for row in verdict.misses)
        for index in verdict.phantoms:
            found[index].is_phantom = True


def _by_track(sighting: Sighting) -> Detection:
    """With the tracker's own id, since one that came with the input would be no test of it."""
    track = sighting.source.completion.track
    return replace(sighting.detection, id="" if track is None else str(track))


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
