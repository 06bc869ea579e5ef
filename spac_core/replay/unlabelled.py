"""The scores that need no truth."""

import itertools
from typing import Any

import numpy as np

from spac_core.geometry.free_space import FreeSpace
from spac_core.geometry.nearest import distances
from spac_core.replay.scored_frame import ScoredFrame, Sighting, moved
from spac_core.replay.statistics import Breakdown, groups_of, thinned

QUERIES = 128
"""Points of an object over which a mean distance is taken."""
FREE_MARGIN = 0.2
"""Metres by which rays must pass a point."""
MAX_TRACK_GAP = 0.75
"""Seconds."""
MAX_SPEED = 25.0
"""Metres a second."""


class UnlabelledScores:
    def __init__(self) -> None:
        self._scores, self._tracks = Breakdown(), itertools.count()
        self._earlier: dict[Sighting, np.ndarray] = {}
        self._stamp = 0

    def add(self, scored: ScoredFrame) -> None:
        completed = [sighting for sighting in scored.sightings if sighting.completed and len(sighting.generated)]
        have_rays = all(sighting.source.free_space for sighting in completed)  # as those that are cut from a sweep do
        rays = None if have_rays or scored.sweep is None else FreeSpace(scored.sweep)
        for sighting, earlier in zip(completed, self._follow(completed, scored), strict=True):
            fit = distances(thinned(sighting.observed, QUERIES), sighting.generated).mean()
            figures = {"fidelity_cm": 100 * sighting.displacement, "surface_fit_cm": 100 * fit}
            if earlier:
                figures["consistency_cm"] = 50 * (_distance(sighting, earlier) + _distance(earlier, sighting))
            if rays:
                figures["in_free_space"] = rays.crossed(sighting.generated, FREE_MARGIN).mean()
            elif own := sighting.source.free_space:
                generated = sighting.source.completion.points[len(sighting.observed) :]
                figures["in_free_space"] = own.crossed(generated, FREE_MARGIN).mean()
            sighting.track = earlier.track if earlier else next(self._tracks)
            sighting.figures |= figures
            label = sighting.source.completion.label
            self._scores.add(groups_of(label, sighting.distance, len(sighting.observed)), figures)

    def summary(self) -> dict[str, Any]:
        return self._scores.summary()

    def _follow(self, sightings: list[Sighting], scored: ScoredFrame) -> list[Sighting | None]:
        """Each object as it was in the frame before: the one nearest it, if that holds both ways."""
        places = moved(np.reshape([sighting.box.centre for sighting in sightings], (-1, 3)), scored.to_fixed)
        earlier, seconds = self._earlier, (scored.stamp - self._stamp) / 1e9
        self._earlier, self._stamp = dict(zip(sightings, places, strict=True)), scored.stamp
        if not (earlier and sightings and 0 < seconds < MAX_TRACK_GAP):
            return [None] * len(sightings)
        gaps, before = np.linalg.norm(places[:, None] - list(earlier.values()), axis=2), list(earlier)
        return [
            before[old] if gaps[:, old].argmin() == new and gaps[new, old] < 0.5 + MAX_SPEED * seconds else None
            for new, old in enumerate(gaps.argmin(axis=1))
        ]


def _distance(first: Sighting, second: Sighting) -> float:
    """Mean metres from one generated shape to another, with their boxes laid on each other."""
    laid = second.box.from_local(first.box.to_local(thinned(first.generated, QUERIES)))
    return float(distances(laid, second.generated).mean())
