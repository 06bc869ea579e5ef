"""A score of completion that needs no labels: how near a parked vehicle's later returns lie to its earlier shape."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spac_core.common.labels import VEHICLES
from spac_core.geometry.nearest import distances
from spac_core.replay.finding import PARKED_SPEED
from spac_core.replay.scored_frame import ScoredFrame, Sighting, moved
from spac_core.replay.statistics import Breakdown, Groups, groups_of, thinned

INTERVAL, HORIZON = 1.0, 3.0
"""Seconds between the looks at a vehicle, and for which each is tested by those after it."""
UNSEEN, HIT = 0.3, 0.1
"""Metres. A later return is news if it is further than the first from those of the look; a hit, within the second."""
MIN_UNSEEN = 20
MAX_POINTS = 4096
_JITTER = 0.05
"""Seconds by which stamps may fall short of their period."""


@dataclass
class _Look:
    """Points are in the fixed frame."""

    stamp: float
    groups: Groups
    observed: np.ndarray
    generated: np.ndarray
    later: list[np.ndarray] = field(default_factory=list)


class ForesightScores:
    def __init__(self) -> None:
        self._scores = Breakdown()
        self._looks: dict[int, list[_Look]] = {}
        """By track, while it stands still."""

    def add(self, scored: ScoredFrame) -> None:
        stamp = scored.stamp / 1e9
        for sighting in scored.sightings:
            result = sighting.source.completion
            if result.track is None or result.velocity is None or result.label not in VEHICLES:
                continue
            looks = self._looks.setdefault(result.track, [])
            if np.linalg.norm(result.velocity) > PARKED_SPEED:
                self._score(self._looks.pop(result.track))
            elif len(sighting.generated) and (not looks or stamp - looks[-1].stamp > INTERVAL - _JITTER):
                look = _look(sighting, stamp, scored.to_fixed)
                for earlier in looks:
                    earlier.later.append(look.observed)
                looks.append(look)
        for track, looks in list(self._looks.items()):
            while looks and not 0 <= stamp - looks[0].stamp < HORIZON + INTERVAL / 2:
                self._score([looks.pop(0)])
            if not looks:
                del self._looks[track]

    def summary(self) -> dict[str, Any] | None:
        while self._looks:
            self._score(self._looks.popitem()[1])
        summary = self._scores.summary()
        return summary if summary["all"]["objects"] else None

    def _score(self, looks: list[_Look]) -> None:
        for look in (look for look in looks if look.later):
            later = np.concatenate(look.later)
            alone = distances(later, look.observed)
            later, alone = later[alone > UNSEEN], alone[alone > UNSEEN]
            if len(later) >= MIN_UNSEEN:
                gaps = np.minimum(distances(later, look.generated), alone)
                figures = {"foresight_cm": gaps.mean(), "crop_foresight_cm": alone.mean()}
                hits = {"foresight_hits": float(np.mean(gaps < HIT))}
                self._scores.add(look.groups, {name: 100 * metres for name, metres in figures.items()} | hits)


def _look(sighting: Sighting, stamp: float, to_fixed: np.ndarray) -> _Look:
    observed, generated = (
        moved(thinned(part, MAX_POINTS), to_fixed) for part in (sighting.observed, sighting.generated)
    )
    groups = groups_of(sighting.source.completion.label, sighting.distance, len(sighting.observed))
    return _Look(stamp, groups, observed, generated)
