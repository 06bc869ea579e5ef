"""What is remembered of one road user: its size, class and heading, and how it moves."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spac_core.completion.crop import Tracked
from spac_core.geometry.boxes import Box
from spac_core.inference.prior import Evidence, Prior
from spac_core.tracking.class_belief import ClassBelief
from spac_core.tracking.kalman import Covariance
from spac_core.tracking.motion import SPEED, Motion
from spac_core.tracking.surface import Movement, TrackSurface

# Standard deviations of acceleration (m/s²) and of the turn rate (rad/s).
_ACCELERATION, _TURN_RATE = 3.0, 0.3
# Without the sensor's pose, its own angular acceleration (rad/s²) swings far objects about.
_SENSOR_TURNING = 0.15
# Successive observations of the size are correlated, so cap their effective number.
_MAX_SIZE_OBSERVATIONS = 6.0
# Logits for which end is the front: the most from one observation, the most in all, and the hysteresis.
_FRONT_OBSERVATION, _FRONT_LIMIT, _FRONT_HYSTERESIS = 3.0, 12.0, 4.0
# Faster than this over the ground, in m/s, a road user is going forwards.
_DRIVING = 2.0
# Standard errors by which a size must differ to be another object's.
_SIZE_CONTRADICTION = 8.0
_NEAR_BOX = 0.5
"""Metres."""
# The newest frame's share in a box's error. Frames err alike, so their precisions are averaged and never added, which
# is covariance intersection.
_NEWEST_SHARE = 1 / 3


class Observation(NamedTuple):
    """One accepted crop, in the tracker's frame."""

    stamp: float
    box: Box
    """Already fused with the track's prior."""
    middle: np.ndarray
    """(3,) of its points."""
    evidence: Evidence
    """What the crop alone said."""
    variances: np.ndarray
    """(7,) as `box_variances` gives them."""
    lever: float
    """The distance to a sensor whose pose is not known, or else 0."""


class Track:
    """Metres and seconds, in the tracker's frame."""

    def __init__(self, number: int, first: Observation, belief: ClassBelief) -> None:
        evidence = first.evidence
        self.number, self.belief = number, belief
        self.surface = TrackSurface(turn=number)
        self.key: Hashable = None
        """The caller's id for it."""
        self.stamp, self.box, self.middle, self._lever = first.stamp, first.box, first.middle, first.lever
        self._motion, self._precision = Motion(first.box.centre, evidence.centre_variance), 1 / first.variances
        self._covariance, self._sightings = Covariance(evidence.centre_variance, 0.0, SPEED**2), 1
        self._size, self._size_weight = evidence.size, 1 / evidence.size_variance
        self._yaw_variance, self._front = evidence.yaw_variance, min(evidence.front, _FRONT_OBSERVATION)

    @property
    def velocity(self) -> np.ndarray:
        """(3,) zero until it is known."""
        return self._motion.velocity

    @property
    def movement(self) -> Movement:
        return Movement(self.stamp, self.box, self.velocity, math.sqrt(self._motion.var_velocity))

    def report(self, axes: np.ndarray) -> Tracked:
        """For crops whose frame has these (3, 3) axes, as columns."""
        if self._sightings == 1:
            return Tracked(self.number, self._precision**-0.5, None, None)
        return Tracked(self.number, self._precision**-0.5, self.velocity @ axes, math.sqrt(self._motion.var_velocity))

    def position_error(self, stamp: float) -> float:
        """The standard deviation of how far it has strayed from its predicted path."""
        return math.sqrt(self._motion.drift(stamp - self.stamp, (_SENSOR_TURNING * self._lever) ** 2))

    def holds(self, point: np.ndarray, stamp: float) -> bool:
        """Whether a (3,) point lies in its predicted box, or just outside."""
        return bool(self.box.contains((point - (stamp - self.stamp) * self.velocity)[None], _NEAR_BOX)[0])

    def prior(self, stamp: float, transform: np.ndarray) -> Prior:
        """The predicted object, after a (4, 4) transform into the crops' frame."""
        seconds, (rotation, shift) = stamp - self.stamp, (transform[:3, :3], transform[:3, 3])
        centre = rotation @ (self.box.centre + seconds * self.velocity) + shift
        return replace(
            self.belief.prior(),
            box=Box(centre, self._size, rotation @ self.box.rotation),
            centre_weight=1 / self._covariance_at(stamp).var_position,
            size_weight=self._size_weight,
            yaw_weight=1 / self._yaw_variance_at(stamp),
            front=max(self._front + _FRONT_HYSTERESIS, 0),
        )

    def contradicts(self, evidence: Evidence) -> bool:
        """Whether a crop's size shows it to be some other object."""
        variance = evidence.size_variance + _MAX_SIZE_OBSERVATIONS / self._size_weight
        return bool((np.square(evidence.size - self._size) / variance).max() > _SIZE_CONTRADICTION**2)

    def update(self, observation: Observation) -> None:
        stamp, box, _, evidence, variances, lever = observation
        self._motion.update(box.centre, evidence.centre_variance, stamp - self.stamp, (_SENSOR_TURNING * lever) ** 2)
        self._covariance = self._covariance_at(stamp).updated(evidence.centre_variance)
        self._precision += _NEWEST_SHARE * (1 / variances - self._precision)
        self._sightings += 1
        self._yaw_variance = 1 / (1 / self._yaw_variance_at(stamp) + 1 / evidence.yaw_variance)

        weight = 1 / evidence.size_variance
        self._size = self._size + (evidence.size - self._size) * weight / (weight + self._size_weight)
        self._size_weight = self._size_weight + np.maximum(weight - self._size_weight / _MAX_SIZE_OBSERVATIONS, 0)

        self._front = self._front_after(observation)
        self.stamp, self.box, self.middle, self._lever = stamp, box, observation.middle, lever

    def move(self, transform: np.ndarray) -> None:
        """Apply a (4, 4) correction of the tracker's frame. The velocity becomes less sure."""
        rotation = transform[:3, :3]
        self.box, self.middle = self.box.transformed(transform), rotation @ self.middle + transform[:3, 3]
        self._motion.move(transform)
        self.surface = TrackSurface(turn=self.number)
        self._covariance = self._covariance._replace(var_velocity=max(self._covariance.var_velocity, SPEED**2 / 4))

    def _front_after(self, observation: Observation) -> float:
        """The logit that the observed box faces forwards."""
        forwards, vote = observation.box.rotation[:, 0], observation.evidence.front
        speed = self.velocity @ forwards
        if not observation.lever and abs(speed) > _DRIVING + 2 * math.sqrt(self._covariance.var_velocity):
            vote += math.copysign(2 * _FRONT_OBSERVATION, speed)
        remembered = self._front * math.copysign(1, forwards @ self.box.rotation[:, 0])
        return min(remembered + min(max(vote, -_FRONT_OBSERVATION), _FRONT_OBSERVATION), _FRONT_LIMIT)

    def _covariance_at(self, stamp: float) -> Covariance:
        return self._covariance.predicted(stamp - self.stamp, _ACCELERATION**2 + (_SENSOR_TURNING * self._lever) ** 2)

    def _yaw_variance_at(self, stamp: float) -> float:
        return self._yaw_variance + (_TURN_RATE * (stamp - self.stamp)) ** 2
