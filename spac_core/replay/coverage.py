"""How much of an object, as gathered over its whole track, each of its completions covers."""

from dataclasses import dataclass, field

import numpy as np

from spac_core.geometry.nearest import distances
from spac_core.io.detections import Detection
from spac_core.replay.scored_frame import Sighting
from spac_core.replay.statistics import Breakdown, EvenSample, Groups, thinned

TOLERANCE = 0.2
"""Metres."""
VOXEL = 0.1
"""Metres; one gathered point stands for each, so that near views do not outweigh far ones."""
TRACK_TIMEOUT = 3 * 10**9
"""Nanoseconds."""
MAX_SIGHTINGS = 16
"""Of one track; a longer track is scored on an even sample."""
MAX_POINTS = 2048
QUERIES = 512


@dataclass
class _Track:
    """Points are in the label's own frame."""

    stamp: int
    gathered: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    sightings: EvenSample[tuple[Groups, np.ndarray, np.ndarray]] = field(
        default_factory=lambda: EvenSample(MAX_SIGHTINGS)
    )


class Coverage:
    """Adds `coverage` and `crop_coverage` to `scores` as each track ends. Labels without an id have no track."""

    def __init__(self, scores: Breakdown) -> None:
        self._scores = scores
        self._tracks: dict[str, _Track] = {}

    def gather(self, label: Detection, points: np.ndarray, stamp: int) -> None:
        """Add the (N, 3) points that the label holds in one frame."""
        if label.id:
            track = self._tracks.setdefault(label.id, _Track(stamp))
            joined = np.concatenate([track.gathered, label.box.to_local(thinned(points, MAX_POINTS))])
            voxels = np.floor(joined / VOXEL) @ (1e8, 1e4, 1)
            track.stamp, track.gathered = stamp, joined[np.unique(voxels, return_index=True)[1]]

    def add(self, label: Detection, sighting: Sighting, groups: Groups) -> None:
        def local(points: np.ndarray) -> np.ndarray:
            return label.box.to_local(thinned(points, MAX_POINTS)).clip(-100, 100).astype(np.float16)

        if label.id:
            self._tracks[label.id].sightings.offer(
                lambda: (groups, local(sighting.observed), local(sighting.generated))
            )

    def close_tracks(self, now: int | None = None) -> None:
        """Score the tracks that have not been seen lately, or all of them."""
        for name, track in list(self._tracks.items()):
            if now is None or abs(now - track.stamp) > TRACK_TIMEOUT:
                self._score(self._tracks.pop(name))

    def _score(self, track: _Track) -> None:
        # Road users are symmetric, so each gathered point also stands for its mirror image.
        whole = thinned(np.concatenate([track.gathered, track.gathered * (1, -1, 1)]), QUERIES)
        for groups, observed, generated in track.sightings.items if len(whole) else ():
            seen, made = (distances(whole, part) < TOLERANCE for part in (observed, generated))
            figures = {"coverage": (seen | made).mean(), "crop_coverage": seen.mean()}
            self._scores.add(groups, figures, track.sightings.stride)
