"""How well road users are found and followed, against labelled boxes in a level frame about the sensor."""

from __future__ import annotations

import math
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spac_core.common.labels import ROAD_USERS, VEHICLES
from spac_core.geometry.boxes import Box
from spac_core.geometry.footprints import footprint_iou
from spac_core.geometry.overlap import shared_area
from spac_core.io.detections import Detection, known_label

# A label must be found if it is within so many metres and holds so many points. A near one is nearer and holds more.
WANTED_RANGE, WANTED_POINTS, NEAR_RANGE, NEAR_POINTS = 40.0, 20, 20.0, 100
# A vehicle is found by the IoU of its footprint, and a person by the distance in metres.
VEHICLE_IOU, PERSON_DISTANCE = 0.5, 0.6
# Within this range, an object is a phantom unless this share of its footprint lies within so many metres of a label.
PHANTOM_RANGE, TOUCHING_SHARE, TOUCHING_MARGIN = 30.0, 0.2, 0.3
# A velocity is scored after so many sightings, against the label's motion over about so many seconds.
SETTLING_SIGHTINGS, VELOCITY_SPAN = 5, 1.0
PARKED_SPEED = 0.2
"""m/s"""
ELLIPSE_95 = 5.991
"""Squared standard errors within which 95% of a normal distribution in the plane lies."""
_FORGOTTEN = 30.0
"""Seconds after which a label's id may be another object's."""


class Verdict(NamedTuple):
    """Of one frame, as indices."""

    misses: list[int]
    """Into the labels."""
    phantoms: list[int]
    """Into the objects."""


@dataclass
class _Followed:
    """One label's track."""

    id: str | None = None
    """Of the object that it was last found as."""
    sightings: int = 0
    path: deque[tuple[float, np.ndarray, np.ndarray | None]] = field(default_factory=deque)
    """The stamp, the label's centre and any velocity that waits to be scored, in the fixed frame."""


class FindingScores:
    def __init__(self, field_of_view: float = 360.0) -> None:
        """`field_of_view` is the angle in degrees, about the sensor's x axis, within which everything is labelled."""
        self.field_of_view = field_of_view
        self._sums: dict[str, float] = defaultdict(float)
        self._counts: Counter[str] = Counter()
        self._phantoms: Counter[str] = Counter()
        self._followed: dict[str, _Followed] = defaultdict(_Followed)

    def add(
        self,
        labels: Sequence[Detection],
        points: Sequence[int],
        objects: Sequence[Detection],
        stamp: float,
        to_fixed: np.ndarray,
    ) -> Verdict:
        """`points` is how many each label holds, and `to_fixed` the (4, 4) transform to a fixed frame."""
        matches, real = _match(labels, objects)
        verdict = Verdict([], [i for i, item in enumerate(objects) if i not in real and self._is_phantom(item)])
        self._phantoms.update(objects[index].label for index in verdict.phantoms)
        self._score("phantoms_per_frame", len(verdict.phantoms))
        for row, (label, count) in enumerate(zip(labels, points, strict=True)):
            wanted = known_label(label.label) in ROAD_USERS and count >= WANTED_POINTS and self.in_view(label.box)
            found = objects[matches[row]] if wanted and row in matches else None
            if wanted:
                self._score_sighting(label, count, found)
                verdict.misses.extend([] if found else [row])
            if label.id:
                self._follow(label, found, stamp, to_fixed)
        for name in [name for name, track in self._followed.items() if abs(stamp - track.path[-1][0]) > _FORGOTTEN]:
            del self._followed[name]
        return verdict

    def summary(self) -> dict[str, Any]:
        """Each figure is a mean, and `counts` says of how many cases."""
        means = {name: round(self._sums[name] / count, 4) for name, count in self._counts.items()}
        return {
            "field_of_view_deg": self.field_of_view,
            "frames": self._counts["phantoms_per_frame"],
            "vehicles": self._counts["recall"],
            "recall": None,
            **{name: mean for name, mean in means.items() if name not in ROAD_USERS},
            "recall_by_class": {name: means[name] for name in ROAD_USERS if name in means},
            "phantoms_by_class": dict(self._phantoms.most_common()),
            "counts": dict(self._counts),
        }

    def in_view(self, box: Box, reach: float = WANTED_RANGE) -> bool:
        return in_view(box, reach, self.field_of_view)

    def _is_phantom(self, item: Detection) -> bool:
        return item.label in ROAD_USERS and self.in_view(item.box, PHANTOM_RANGE)

    def _score(self, name: str, value: float) -> None:
        self._sums[name] += float(value)
        self._counts[name] += 1

    def _score_sighting(self, label: Detection, points: int, found: Detection | None) -> None:
        kind = known_label(label.label)
        for name in (kind, "recall" if kind in VEHICLES else "person_recall"):
            self._score(name, found is not None)
        if kind in VEHICLES and points >= NEAR_POINTS and self.in_view(label.box, NEAR_RANGE):
            self._score("near_recall", found is not None)
        if found and kind in VEHICLES:
            self._score("footprint_iou", footprint_iou(found.box, label.box))
        if found and found.box_error is not None:
            self._score("in_ellipse", in_ellipse(found.box, found.box_error, label.box.centre))

    def _follow(self, label: Detection, found: Detection | None, stamp: float, to_fixed: np.ndarray) -> None:
        track, rotation, velocity = self._followed[label.id], to_fixed[:3, :3], None
        if found and found.id:
            if track.id is not None:
                self._score("id_switches", track.id != found.id)
            track.id, track.sightings = found.id, track.sightings + 1
            if track.sightings > SETTLING_SIGHTINGS and found.velocity is not None:
                velocity = rotation @ found.velocity
        path = track.path
        if path and stamp <= path[-1][0]:
            path.clear()
        path.append((stamp, rotation @ label.box.centre + to_fixed[:3, 3], velocity))
        while (seconds := stamp - path[0][0]) > 0.95 * VELOCITY_SPAN:
            middle = min(range(len(path)), key=lambda index: abs(stamp - path[index][0] - seconds / 2))
            when, place, velocity = path[middle]
            if velocity is not None and abs(stamp - when - seconds / 2) < 0.25 * seconds < 0.4 * VELOCITY_SPAN:
                self._score_velocity(label, velocity @ rotation, (path[-1][1] - path[0][1]) / seconds @ rotation)
                path[middle] = when, place, None
            path.popleft()

    def _score_velocity(self, label: Detection, velocity: np.ndarray, truth: np.ndarray) -> None:
        self._score("velocity_error", math.dist(velocity[:2], truth[:2]))
        if known_label(label.label) in VEHICLES and math.hypot(*truth[:2]) < PARKED_SPEED:
            self._score("parked_still", math.hypot(*velocity[:2]) < PARKED_SPEED)


def in_view(box: Box, reach: float, field_of_view: float) -> bool:
    """Whether its centre is within `reach` metres, and within so many degrees about the x axis."""
    x, y, _ = box.centre.tolist()
    return math.hypot(x, y) < reach and abs(math.degrees(math.atan2(y, x))) <= field_of_view / 2


def in_ellipse(box: Box, box_error: np.ndarray, centre: np.ndarray) -> bool:
    """Whether a true (3,) centre lies, on the ground, in the 95% ellipse of a box with these (7,) errors."""
    return bool(np.square((centre - box.centre) @ box.rotation / box_error[:3])[:2].sum() <= ELLIPSE_95)


def _match(labels: Sequence[Detection], objects: Sequence[Detection]) -> tuple[dict[int, int], set[int]]:
    """Each label's object, nearest pairs first; and the objects that lie on a label of their kind, or of no kind."""
    (places, reaches), (others, other_reaches) = _circles(labels), _circles(objects)
    gaps = np.linalg.norm(places[:, None] - others, axis=2)
    near = np.argwhere(gaps < reaches[:, None] + other_reaches + PERSON_DISTANCE)
    matches: dict[int, int] = {}
    real = set()
    for row, index in sorted(near.tolist(), key=lambda pair: gaps[tuple(pair)]):
        truth, item, kind = labels[row].box, objects[index], known_label(labels[row].label)
        same = kind in ROAD_USERS and (kind in VEHICLES) == (item.label in VEHICLES)
        if item.label not in ROAD_USERS or (kind in ROAD_USERS and not same):
            continue
        if same and row not in matches and index not in matches.values() and _finds(item, truth):
            matches[row] = index
            real.add(index)
        if (
            index not in real
            and shared_area(item.box, truth, TOUCHING_MARGIN) > TOUCHING_SHARE * item.box.size[:2].prod()
        ):
            real.add(index)
    return matches, real


def _finds(item: Detection, truth: Box) -> bool:
    if item.label in VEHICLES:
        return footprint_iou(item.box, truth) >= VEHICLE_IOU
    return math.dist(item.box.centre[:2], truth.centre[:2]) <= PERSON_DISTANCE


def _circles(items: Sequence[Detection]) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) centres and (N,) radii of circles around the footprints."""
    rows = np.reshape([(*item.box.centre[:2], math.hypot(*item.box.size[:2]) / 2) for item in items], (-1, 3))
    return rows[:, :2], rows[:, 2]
