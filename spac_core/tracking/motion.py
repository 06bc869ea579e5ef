"""An object's velocity from its box's successive centres, by an interacting multiple model (IMM) filter.

Three Kalman filters run side by side: for standing still, for steady motion and for a manoeuvre. Each counts by how
well it has predicted, so a parked car shows no speed while one that brakes is still followed. The noise is the same
along every axis, so a covariance is three numbers.
"""

import math

import numpy as np

from spac_core.geometry.kernels.compiled import kernel

SPEED = 12.0
"""The standard deviation of a speed before any is known, in m/s."""
# The spectral density of each model's acceleration, in m²/s³. The first model has no velocity at all.
_ACCELERATIONS = (0.0, 0.3, 9.0)
_SWITCHES_PER_SECOND = 0.1
# A box's error lasts from frame to frame. This share of its variance is new in each frame, on top of a floor in metres;
# and the rest drifts as the view changes, by so many times that in a second.
_JITTER, _MIN_JITTER, _DRIFT = 0.25, 0.03, 2.0
# Of the Student's t distribution of innovations: a box now and then leaps, as when a hidden end comes into view.
_DEGREES_OF_FREEDOM = 4.0
# The columns of a model's row.
_POSITION, _VELOCITY, _VAR_POSITION, _COVARIANCE, _VAR_VELOCITY, _CHANCE = 0, 3, 6, 7, 8, 9


class Motion:
    """Metres and seconds. A `variance` is that of a (3,) centre along either axis of the ground."""

    def __init__(self, centre: np.ndarray, variance: float) -> None:
        self._models = np.zeros((len(_ACCELERATIONS), _CHANCE + 1))
        self._models[:] = [*centre, 0, 0, 0, _jitter(variance), 0, SPEED**2, 1 / len(_ACCELERATIONS)]
        self.velocity, self.var_velocity = np.zeros(3), SPEED**2

    def update(self, centre: np.ndarray, variance: float, seconds: float, var_acceleration: float) -> None:
        """`var_acceleration` is added to every moving model's."""
        self.velocity, self.var_velocity = _step(self._models, centre, _jitter(variance), seconds, var_acceleration)

    def drift(self, seconds: float, var_acceleration: float) -> float:
        """The variance of how far it will stray from its predicted path in so long."""
        var_acceleration += float(self._models[:, _CHANCE] @ _ACCELERATIONS)
        return seconds**2 * (self.var_velocity + var_acceleration * seconds / 3)

    def move(self, transform: np.ndarray) -> None:
        """Apply a (4, 4) correction of the frame. The velocity becomes less sure."""
        models, rotation = self._models, transform[:3, :3]
        models[:, :_VELOCITY] = models[:, :_VELOCITY] @ rotation.T + transform[:3, 3]
        models[:, _VELOCITY:_VAR_POSITION] = models[:, _VELOCITY:_VAR_POSITION] @ rotation.T
        self.velocity, self.var_velocity = rotation @ self.velocity, max(self.var_velocity, SPEED**2 / 4)
        models[:, _VAR_VELOCITY], models[:, _CHANCE] = self.var_velocity, 1 / len(models)


def compile_filter() -> None:
    """Now, and not in the middle of a drive."""
    Motion(np.zeros(3), 1.0).update(np.zeros(3), 1.0, 0.1, 0.0)


def _jitter(variance: float) -> float:
    return _MIN_JITTER**2 + _JITTER * variance


@kernel
def _step(
    models: np.ndarray, centre: np.ndarray, jitter: float, seconds: float, var_acceleration: float
) -> tuple[np.ndarray, float]:
    """Advance the models in place, and return the mean and variance of their velocities."""
    count, before = len(models), models.copy()
    switched, weights, total = -math.expm1(-count * _SWITCHES_PER_SECOND * seconds), np.empty(count), 0.0
    for index in range(count):
        for other in range(count):
            weights[other] = before[other, _CHANCE] * (switched / count + (other == index) * (1 - switched))
        model = models[index]
        _mix(before, weights, model)
        if index == 0:
            for column in (_VELOCITY, _VELOCITY + 1, _VELOCITY + 2, _COVARIANCE, _VAR_VELOCITY):
                model[column] = 0.0
        _predict(model, seconds, _ACCELERATIONS[index] + var_acceleration * (index > 0), _DRIFT * jitter)
        model[_CHANCE] *= _correct(model, centre, jitter)
        total += model[_CHANCE]
    for index in range(count):
        weights[index] = models[index, _CHANCE] = models[index, _CHANCE] / total
    mixture = before[0]
    _mix(models, weights, mixture)
    return mixture[_VELOCITY:_VAR_POSITION], mixture[_VAR_VELOCITY]


@kernel
def _mix(models: np.ndarray, weights: np.ndarray, mixture: np.ndarray) -> None:
    """Set `mixture` to the Gaussian with the moments of the weighted models. Its chance is the sum of the weights."""
    total = 1e-300
    for weight in weights:
        total += weight
    for column in range(_CHANCE):
        mixture[column] = 0.0
        for index in range(len(models)):
            mixture[column] += weights[index] / total * models[index, column]
    mixture[_CHANCE] = total
    for index in range(len(models)):
        share = weights[index] / total / 2  # they differ along the two axes of the ground
        for axis in range(3):
            apart = models[index, _POSITION + axis] - mixture[_POSITION + axis]
            faster = models[index, _VELOCITY + axis] - mixture[_VELOCITY + axis]
            mixture[_VAR_POSITION] += share * apart * apart
            mixture[_COVARIANCE] += share * apart * faster
            mixture[_VAR_VELOCITY] += share * faster * faster


@kernel
def _predict(model: np.ndarray, seconds: float, var_acceleration: float, drift: float) -> None:
    noise, var_velocity = var_acceleration * seconds, model[_VAR_VELOCITY]
    for axis in range(3):
        model[_POSITION + axis] += seconds * model[_VELOCITY + axis]
    model[_VAR_POSITION] += seconds * (drift + 2 * model[_COVARIANCE] + seconds * (var_velocity + noise / 3))
    model[_COVARIANCE] += seconds * (var_velocity + noise / 2)
    model[_VAR_VELOCITY] += noise


@kernel
def _correct(model: np.ndarray, centre: np.ndarray, jitter: float) -> float:
    """Take in a centre, and return its likelihood."""
    var_innovation, surprise = model[_VAR_POSITION] + jitter, 0.0
    for axis in range(3):
        innovation = centre[axis] - model[_POSITION + axis]
        model[_POSITION + axis] += innovation * model[_VAR_POSITION] / var_innovation
        model[_VELOCITY + axis] += innovation * model[_COVARIANCE] / var_innovation
        surprise += innovation * innovation / var_innovation
    model[_VAR_VELOCITY] -= model[_COVARIANCE] ** 2 / var_innovation
    model[_VAR_POSITION] *= jitter / var_innovation
    model[_COVARIANCE] *= jitter / var_innovation
    return float((1 + surprise / _DEGREES_OF_FREEDOM) ** (-1 - _DEGREES_OF_FREEDOM / 2) / var_innovation)
