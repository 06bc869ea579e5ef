"""Completing the same objects frame after frame, each time with what earlier frames showed of them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from spac_core.common.limits import DEFAULT_POINTS
from spac_core.completion.arguments import FreeSpaces, Hint, check_point_count, make_crops, one_each, warn_of_faults
from spac_core.completion.completer import Completer
from spac_core.completion.crop import Crop
from spac_core.completion.results import Completion, Scene
from spac_core.completion.uncertainty import box_variances
from spac_core.inference.prior import Evidence
from spac_core.tracking.association import associate
from spac_core.tracking.class_belief import ClassBelief, observed
from spac_core.tracking.motion import compile_filter
from spac_core.tracking.odometry import Odometry, checked_pose
from spac_core.tracking.rejections import Rejection, Rejections
from spac_core.tracking.track import Observation, Track

MAX_GAP = 2.0
"""Seconds for which an object that is not seen is remembered."""
MAX_LATENESS = 0.5
"""Seconds by which a frame may be older than the newest. Beyond that, time has started again."""
MAX_TRACKS = 1024


class Tracker:
    """Fuses a completer's results over time, for one stream of frames. One thread at a time may use it."""

    def __init__(self, completer: Completer, numbers: Iterator[int] | None = None) -> None:
        """Trackers that share their `numbers` never give two objects the same one."""
        self.completer = completer
        self._numbers = numbers or itertools.count()
        self.reset()
        compile_filter()

    def __len__(self) -> int:
        """How many objects are remembered."""
        return len(self._tracks)

    def reset(self) -> None:
        """Forget every object."""
        self._tracks: list[Track] = []
        self._rejections, self._odometry, self._newest = Rejections(), Odometry(), -math.inf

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
        free_space: FreeSpaces = None,
    ) -> list[Completion]:
        """Complete the crops that were seen at `stamp` seconds, as `Completer.complete` does.

        `ids` name the objects over time; a crop with None is matched by its position. `sensor_pose` is the (4, 4)
        transform from the crops' frame to a fixed one. A frame may come in several calls with one stamp.
        """
        records = make_crops(crops, sensor_origin, up, None, hints, free_space)
        for crop, key in zip(records, one_each("ids", ids, len(records), Hashable), strict=True):
            crop.track_key = key
        self.update_crops(records, stamp, sensor_pose, points)
        if warn:
            warn_of_faults(records)
        return [crop.completion for crop in records]

    def update_sweep(
        self,
        sweep: ArrayLike,
        stamp: float,
        sensor_pose: ArrayLike | None = None,
        *,
        sensor_origin: ArrayLike | None = None,
        up: ArrayLike | None = None,
        detections: Sequence[Hint | None] | None = None,
        points: int = DEFAULT_POINTS,
    ) -> Scene:
        """As `Completer.complete_sweep`, for the sweep of `stamp` seconds. A detection's id names its object."""
        cut = self.completer.cut_sweep(sweep, sensor_origin, up, detections)
        for crop in cut.crops:
            crop.track_key = crop.id or None
        self.update_crops(cut.crops, stamp, sensor_pose, points)
        return cut.scene()

    def update_crops(self, crops: Sequence[Crop], stamp: float, sensor_pose: ArrayLike | None, points: int) -> None:
        """As `Completer.complete_crops`."""
        given = checked_pose(sensor_pose)
        check_point_count(points)
        if not math.isfinite(stamp):
            raise ValueError(f"stamp must be a finite number of seconds, not {stamp}")
        if stamp < self._newest - MAX_LATENESS:
            self.reset()
        self._newest = max(float(stamp), self._newest)
        pose, correction = self._odometry.advance(float(stamp), given)
        self._tracks = [track for track in self._tracks if self._newest - track.stamp <= MAX_GAP]
        for track in self._tracks if correction is not None else ():
            track.move(np.asarray(correction))

        step = _Step(float(stamp), pose, given is not None, self._tracks, self._rejections, self._numbers)
        self.completer.complete_crops(crops, points, step)
        if stamp == self._newest:  # a late frame starts no track
            self._tracks = (self._tracks + step.new_tracks)[-MAX_TRACKS:]
            self._assign_keys(step.owners())

    def _assign_keys(self, owners: dict[Hashable, Track]) -> None:
        """An id belongs to the track that last had its crop."""
        for track in self._tracks:
            if owners.get(track.key, track) is not track:
                track.key = None
        for key, owner in owners.items():
            owner.key = key


@dataclass(eq=False)
class _Step:
    """The `History` of one call."""

    stamp: float
    pose: np.ndarray
    pose_is_known: bool
    tracks: list[Track]
    rejections: Rejections
    numbers: Iterator[int]
    new_tracks: list[Track] = field(default_factory=list)
    _middles: dict[Crop, np.ndarray] = field(default_factory=dict)
    _matches: dict[Crop, Track] = field(default_factory=dict)
    _fallbacks: dict[Crop, Track | None] = field(default_factory=dict)
    """The tracks that crops continue only if they are accepted on their own evidence."""
    _beliefs: dict[Crop, ClassBelief | None] = field(default_factory=dict)
    _kept: set[Crop] = field(default_factory=set)
    """Those that have their track's last shape."""

    def recall(self, crops: list[Crop]) -> None:
        middles = np.reshape([crop.canonical.origin for crop in crops], (-1, 3)) @ self.pose[:3, :3].T
        middles += self.pose[:3, 3]
        earlier = [track for track in self.tracks if track.stamp < self.stamp]
        matches = associate(earlier, crops, middles, self.stamp)
        rejected, to_crops = self.rejections.take(middles, self.stamp), np.linalg.inv(self.pose)
        for crop, middle, track, belief in zip(crops, middles, matches, rejected, strict=True):
            self._middles[crop] = middle
            if belief and _is_anonymous(crop) and not (track and track.holds(middle, self.stamp)):
                # It stands where something was just rejected, so no track that may have moved here vouches for it.
                self._beliefs[crop], crop.history, self._fallbacks[crop] = belief, belief.prior(), track
            elif track:
                self._matches[crop], self._beliefs[crop] = track, track.belief
                crop.history = track.prior(self.stamp, to_crops)

    def disown(self, crops: list[Crop]) -> list[Crop]:
        mismatched = [
            crop
            for crop, track in self._matches.items()
            if crop.estimate and track.contradicts(Evidence.of(crop.estimate.evidence))
        ]
        for crop in mismatched:
            del self._matches[crop], self._beliefs[crop]
            crop.history = crop.shape = None
            self._kept.discard(crop)
        return mismatched

    def recall_shapes(self, crops: list[Crop], points: int) -> None:
        for crop, track in self._matches.items():
            if crop.estimate and (shape := track.surface.kept_shape(crop, points)):
                crop.shape = shape
                self._kept.add(crop)

    def learn(self, crops: list[Crop]) -> None:
        rejected = []
        for crop in crops:
            track = self._matches.get(crop)
            if track and not crop.estimate and _is_anonymous(crop) and not track.holds(self._middles[crop], self.stamp):
                # Clutter within the wide gate of a hidden object says nothing of that object's class.
                track, self._beliefs[crop] = None, None
            belief = observed(self._beliefs.get(crop), crop.class_evidence, accepted=crop.estimate is not None)
            if crop.estimate:
                lever = 0.0 if self.pose_is_known else math.hypot(*crop.canonical.sensor)
                box, evidence = crop.estimate.box.transformed(self.pose), Evidence.of(crop.estimate.evidence)
                observation = Observation(self.stamp, box, self._middles[crop], evidence, box_variances(crop), lever)
                if (fallback := self._fallbacks.get(crop)) and not fallback.contradicts(evidence):
                    track = fallback
                if track:
                    track.update(observation)
                else:
                    track = self._matches[crop] = Track(next(self.numbers), observation, belief)
                    self.new_tracks.append(track)
                if crop not in self._kept:
                    track.surface.renew(crop, track.movement)
                crop.tracked = track.report(self.pose[:3, :3])
            if track:
                track.belief = belief
            elif _is_anonymous(crop):
                rejected.append(Rejection(self._middles[crop], self.stamp, belief))
        self.rejections.add(rejected)

    def owners(self) -> dict[Hashable, Track]:
        return {crop.track_key: track for crop, track in self._matches.items() if crop.track_key is not None}


def _is_anonymous(crop: Crop) -> bool:
    """A crop with an id or a detection is not judged by what stood in its place before."""
    return crop.track_key is None and crop.detection is None
