"""What is remembered of one object: its size, class and heading, and how it moves."""

from __future__ import annotations

import math
from collections.abc import Hashable

import numpy as np

from spac_core.common.labels import LABELS, UNKNOWN
from spac_core.geometry.boxes import Box
from spac_core.inference.prior import Evidence, Prior

# Errors to expect: of the speed before any is known (m/s), and from acceleration (m/s²) and turning (rad/s).
_SPEED, _ACCELERATION, _TURN_RATE = 12.0, 3.0, 0.3
# Without the sensor's pose, its own turning (rad/s²) swings far objects about.
_SENSOR_TURNING = 0.15
# Looks from much the same side err alike, so any number of them count as at most this many.
_ALIKE = 6.0
# Logits for the front: the most from one look, the most in all, and what the present choice gets on top.
_FRONT_LOOK, _FRONT_LIMIT, _FRONT_HOLD = 3.0, 12.0, 4.0
# Faster than this over the ground, in m/s, a road user is going forwards.
_DRIVING = 2.0
_CLASS_LOOKS, _CLASS_FLOOR = 8, 0.03
_SIZE_CONTRADICTION = 8.0
_NOTHING = np.eye(len(LABELS))[LABELS.index(UNKNOWN)]


class Track:
    """Metres and seconds, in the fixed frame if there is one, or else in the crops' frame as if that stood still."""

    def __init__(
        self, number: int, stamp: float, box: Box, middle: np.ndarray, evidence: Evidence, reach: float
    ) -> None:
        """`middle` is that of the points seen. `reach` is the distance to a sensor that may turn unseen, or 0."""
        self.number, self.stamp, self.looks = number, stamp, 1
        self.name: Hashable = None
        self.box, self.middle, self.velocity, self._reach = box, middle, np.zeros(3), reach
        self._motion = (evidence.centre_variance, 0.0, _SPEED**2)
        self._size, self._size_weight = evidence.size, 1 / evidence.size_variance
        self._yaw_variance, self._chances = evidence.yaw_variance, evidence.chances
        self._front = min(evidence.front, _FRONT_LOOK)

    def spread(self, stamp: float) -> float:
        """The error to expect in the position that is foreseen."""
        return math.sqrt(self._motion_at(stamp)[0])

    def prior(self, stamp: float, transform: np.ndarray) -> Prior:
        """The object as it is foreseen, after a (4, 4) transform into the crops' frame."""
        seconds, (rotation, shift) = stamp - self.stamp, (transform[:3, :3], transform[:3, 3])
        centre = rotation @ (self.box.centre + seconds * self.velocity) + shift
        return Prior(
            Box(centre, self._size, rotation @ self.box.rotation),
            centre_weight=1 / self._motion_at(stamp)[0],
            size_weight=self._size_weight,
            yaw_weight=1 / self._yaw_variance_at(stamp),
            front=max(self._front + _FRONT_HOLD, 0),
            classes=min(self.looks / 3, 1) * np.log(self._chances + _CLASS_FLOOR),
        )

    def contradicts(self, evidence: Evidence) -> bool:
        """Whether the crop is plainly of some other object."""
        gaps = np.square(evidence.size - self._size) / (evidence.size_variance + _ALIKE / self._size_weight)
        return bool(gaps.max() > _SIZE_CONTRADICTION**2)

    def update(self, stamp: float, box: Box, middle: np.ndarray, evidence: Evidence, reach: float) -> None:
        """Take in the `box` that came of this track's prior and a crop's `evidence`."""
        seconds, (place, both, speed) = stamp - self.stamp, self._motion_at(stamp)
        self.velocity = self.velocity + both / place * (box.centre - self.box.centre - seconds * self.velocity)
        total = place + evidence.centre_variance
        self._motion = (place - place * place / total, both - place * both / total, speed - both * both / total)
        self._yaw_variance = 1 / (1 / self._yaw_variance_at(stamp) + 1 / evidence.yaw_variance)

        weight = 1 / evidence.size_variance
        self._size = self._size + (evidence.size - self._size) * weight / (weight + self._size_weight)
        self._size_weight = self._size_weight + weight * np.maximum(1 - self._size_weight / (_ALIKE * weight), 0)

        forwards = box.rotation[:, 0]
        vote = evidence.front
        if not reach and abs(along := self.velocity @ forwards) > _DRIVING + 2 * math.sqrt(self._motion[2]):
            vote += math.copysign(2 * _FRONT_LOOK, along)
        remembered = self._front * math.copysign(1, forwards @ self.box.rotation[:, 0])
        self._front = min(remembered + min(max(vote, -_FRONT_LOOK), _FRONT_LOOK), _FRONT_LIMIT)
        self.stamp, self.box, self.middle, self._reach = stamp, box, middle, reach
        self._count(evidence.chances)

    def miss(self) -> None:
        """Its crop was not recognised."""
        self._count(_NOTHING)

    def _count(self, chances: np.ndarray) -> None:
        self.looks += 1
        self._chances = self._chances + (chances - self._chances) / min(self.looks, _CLASS_LOOKS)

    def _motion_at(self, stamp: float) -> tuple[float, float, float]:
        """The variance of the position along any axis, its covariance with the speed, and the speed's variance."""
        (place, both, speed), t = self._motion, stamp - self.stamp
        noise = (_ACCELERATION**2 + (_SENSOR_TURNING * self._reach) ** 2) * t
        return place + t * (2 * both + t * (speed + noise / 3)), both + t * (speed + noise / 2), speed + noise

    def _yaw_variance_at(self, stamp: float) -> float:
        return self._yaw_variance + (_TURN_RATE * (stamp - self.stamp)) ** 2
