"""How far a track's predicted box is trusted: the covariance of a constant-velocity Kalman filter.

It allows for a hard manoeuvre at any time, so that a box stays on its points. The networks correct the box itself.
"""

from __future__ import annotations

from typing import NamedTuple


class Covariance(NamedTuple):
    """Along any one axis, in metres and seconds."""

    var_position: float
    cov_position_velocity: float
    var_velocity: float

    def predicted(self, seconds: float, var_acceleration: float) -> Covariance:
        """After so long under white-noise acceleration."""
        noise = var_acceleration * seconds
        return Covariance(
            self.var_position + seconds * (2 * self.cov_position_velocity + seconds * (self.var_velocity + noise / 3)),
            self.cov_position_velocity + seconds * (self.var_velocity + noise / 2),
            self.var_velocity + noise,
        )

    def updated(self, var_observation: float) -> Covariance:
        """After an observation of the position."""
        var_innovation = self.var_position + var_observation
        return Covariance(
            self.var_position * var_observation / var_innovation,
            self.cov_position_velocity * var_observation / var_innovation,
            self.var_velocity - self.cov_position_velocity**2 / var_innovation,
        )
