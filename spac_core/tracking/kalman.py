"""A constant-velocity Kalman filter. Its noise is the same along every axis, so the covariance is three numbers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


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

    def velocity_correction(self, position_correction: np.ndarray) -> np.ndarray:
        """What goes with a (3,) correction of the predicted position. The networks make that one, face by face."""
        return self.cov_position_velocity / self.var_position * position_correction
