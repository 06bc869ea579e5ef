"""Completing the same objects frame after frame, each time with what earlier frames showed of them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from spac_core.common.labels import LABELS, UNKNOWN
from spac_core.common.limits import DEFAULT_POINTS
from spac_core.completion.completer import Completer
from spac_core.completion.hints import Hint
from spac_core.completion.request import Candidate, Request, Sweeps, one_each
from spac_core.completion.results import Completion
from spac_core.inference import ObjectEstimate
from spac_core.inference.prior import Evidence, Prior
from spac_core.tracking.association import associate
from spac_core.tracking.rejections import Clutter
from spac_core.tracking.track import Track

MAX_GAP = 2.0
"""Seconds for which an object that is not seen is remembered."""
MAX_LATENESS = 0.5
"""Seconds by which a frame may be older than the newest. Beyond that, time has started again."""
MAX_TRACKS = 1024


class Tracker:
    """Fuses a completer's results over time, for one stream of frames. One thread at a time may use it."""

    def __init__(self, completer: Completer) -> None:
        self.completer = completer
        self._numbers = itertools.count()
        self.reset()

    def __len__(self) -> int:
        """How many objects are remembered."""
        return len(self._tracks)

    def reset(self) -> None:
        """Forget every object."""
        self._tracks: list[Track] = []
        self._clutter = Clutter()
        self._newest, self._anchored = -math.inf, False

    def update(
        self,
        crops: Sequence[ArrayLike],
        stamp: float,
        ids: Sequence[Hashable] | None = None,
        sensor_pose: ArrayLike | None = None,
        *,
        sensor_origin: ArrayLike | None = None,
        up: ArrayLike | None = None,
        points: int = DEFAULT_POINTS,
        warn: bool = True,
        hints: Sequence[Hint | None] | None = None,
        free_space: Sweeps = None,
    ) -> list[Completion]:
        """Complete the crops that were seen at `stamp` seconds, as `Completer.complete` does.

        `ids` name the objects over time; a crop with None is matched by its position. `sensor_pose` is the (4, 4)
        transform from the crops' frame to a fixed one. A frame may come in several calls with one stamp.
        """
        request = Request(crops, self.completer.input_points, points, sensor_origin, up, None, hints, free_space)
        given, pose = one_each("ids", ids, request.count, Hashable), _checked_pose(sensor_pose)
        if not math.isfinite(stamp):
            raise ValueError(f"stamp must be a finite number of seconds, not {stamp}")
        if warn:
            request.warn()
        stamp, candidates = float(stamp), request.candidates
        self._advance(stamp, anchored=sensor_pose is not None)

        names = [given[candidate.index] for candidate in candidates]
        middles = np.reshape([c.canonical.origin for c in candidates], (-1, 3)) @ pose[:3, :3].T + pose[:3, 3]
        tracks = associate([track for track in self._tracks if track.stamp < stamp], middles, names, stamp)
        # What a caller names or a detector boxes is not doubted for its place.
        bare = np.array([name is None and c.hint is None for name, c in zip(names, candidates, strict=True)], bool)
        doubts, back = self._clutter.doubts(middles, stamp) * bare, np.linalg.inv(pose)
        priors = [
            _doubted(track.prior(stamp, back) if track else None, d) for track, d in zip(tracks, doubts, strict=True)
        ]
        findings = self._find(candidates, priors, tracks, request.points)

        fresh = []
        for i, (candidate, finding, track) in enumerate(zip(candidates, findings, tracks, strict=True)):
            if finding:
                reach = 0 if self._anchored else math.hypot(*candidate.canonical.sensor)
                look = stamp, finding.box.transformed(pose), middles[i], Evidence.of(finding.evidence), reach
                if track:
                    track.update(*look)
                else:
                    tracks[i] = track = Track(next(self._numbers), *look)
                    fresh.append(track)
            elif track:
                track.miss()
        if stamp == self._newest:
            self._tracks = (self._tracks + fresh)[-MAX_TRACKS:]
            self._name({name: track for name, track in zip(names, tracks, strict=True) if name is not None})
            self._clutter.note(middles[bare], stamp, doubts[bare], np.array(list(map(bool, findings)), bool)[bare])
        numbers = [track.number if track else None for track in tracks]
        return request.results(list(map(self.completer.answer, candidates, findings, numbers)))

    def _advance(self, stamp: float, anchored: bool) -> None:
        if stamp < self._newest - MAX_LATENESS or anchored != self._anchored:
            self.reset()
        self._newest, self._anchored = max(stamp, self._newest), anchored
        self._tracks = [track for track in self._tracks if self._newest - track.stamp <= MAX_GAP]

    def _find(
        self, candidates: list[Candidate], priors: list[Prior | None], tracks: list[Track | None], points: int
    ) -> list[ObjectEstimate | None]:
        """A crop that turns out not to be its track's object leaves `tracks`, and is completed again as a new one."""
        findings = self.completer.find(candidates, priors, points)
        strangers = [
            i
            for i, (track, finding) in enumerate(zip(tracks, findings, strict=True))
            if track and finding and track.contradicts(Evidence.of(finding.evidence))
        ]
        afresh = self.completer.find([candidates[i] for i in strangers], [None] * len(strangers), points)
        for i, finding in zip(strangers, afresh, strict=True):
            tracks[i], findings[i] = None, finding
        return findings

    def _name(self, owners: dict[Hashable, Track | None]) -> None:
        """An id belongs to the track that last had its crop."""
        for track in self._tracks:
            if owners.get(track.name) not in (None, track):
                track.name = None
        for name, owner in owners.items():
            if owner:
                owner.name = name


def _doubted(prior: Prior | None, logit: float) -> Prior | None:
    if not logit:
        return prior
    prior = prior or Prior()
    return replace(prior, classes=prior.classes + logit * (np.array(LABELS) == UNKNOWN))


def _checked_pose(sensor_pose: ArrayLike | None) -> np.ndarray:
    if sensor_pose is None:
        return np.eye(4)
    pose = np.array(sensor_pose, dtype=np.float64)
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise ValueError(f"sensor_pose must be a finite 4 x 4 matrix, not {pose.tolist()}")
    rotation = pose[:3, :3]
    if (
        abs(rotation @ rotation.T - np.eye(3)).max() > 1e-2
        or np.linalg.det(rotation) < 0
        or pose[3].tolist() != [0, 0, 0, 1]
    ):
        raise ValueError(f"sensor_pose must be a rotation and, in its last column, a shift, not {pose.tolist()}")
    return pose
