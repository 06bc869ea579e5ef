"""Scores against true surfaces, each beside what the crop alone would get."""

from typing import Any

import numpy as np

from spac_core.geometry.nearest import distances
from spac_core.geometry.overlap import tight_box
from spac_core.io.detections import known_label
from spac_core.replay.scored_frame import ScoredFrame, Sighting
from spac_core.replay.statistics import Breakdown, groups_of, thinned

TOLERANCE = 0.1
"""Metres, for the F-score."""
MAX_POINTS = 16384


class SurfaceScores:
    def __init__(self) -> None:
        self._scores = Breakdown()

    def add(self, scored: ScoredFrame) -> None:
        taken: set[Sighting] = set()
        for surface in scored.surfaces:
            if sighting := scored.match(tight_box(surface), taken):
                sighting.surface = thinned(surface, MAX_POINTS)
                figures = _compare(sighting, sighting.surface)
                sighting.figures |= figures
                kind = known_label(sighting.label.label) if sighting.label else sighting.source.completion.label
                self._scores.add(groups_of(kind, sighting.distance, len(sighting.observed)), figures)

    def summary(self) -> dict[str, Any] | None:
        summary = self._scores.summary()
        return summary if summary["all"]["objects"] else None


def _compare(sighting: Sighting, surface: np.ndarray) -> dict[str, float]:
    parts = [thinned(part, MAX_POINTS) for part in (sighting.observed, sighting.generated)]
    seen_to_truth, made_to_truth = (distances(part, surface) for part in parts)
    truth_to_seen, truth_to_made = (distances(surface, part) for part in parts)
    whole = _score(np.concatenate([seen_to_truth, made_to_truth]), np.minimum(truth_to_seen, truth_to_made))
    return whole | {f"crop_{name}": value for name, value in _score(seen_to_truth, truth_to_seen).items()}


def _score(to_truth: np.ndarray, from_truth: np.ndarray) -> dict[str, float]:
    precision, recall = (to_truth < TOLERANCE).mean(), (from_truth < TOLERANCE).mean()
    return {
        "cd_cm": float(50 * (to_truth.mean() + from_truth.mean())),
        "f_score": float(2 * precision * recall / max(precision + recall, 1e-9)),
    }
