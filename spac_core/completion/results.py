"""What the completer returns."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

import numpy as np

from spac_core.geometry.boxes import Box
from spac_core.geometry.covariance import pose_covariance


class Refusal(str, Enum):
    """Why a crop was passed through."""

    EMPTY = "empty"
    TOO_SPARSE = "too_sparse"
    NOT_RECOGNISED = "not_recognised"
    IMPLAUSIBLE = "implausible"
    """It cannot be one object in metres near the sensor: a fault in the input."""
    OVERLOAD = "overload"
    """The caller had no time left for it."""
    EXCLUDED = "excluded"
    """It is beyond the range that the caller wants, or on the robot's own body."""


class CropWarning(UserWarning):
    """A crop cannot be one object in metres near the sensor."""


@dataclass(frozen=True, eq=False)
class Completion:
    """One object, in metres in its crop's own frame."""

    points: np.ndarray
    """(M, 3) every finite input point, unmoved and in order, then the generated ones."""
    observed: np.ndarray
    """(M,) true for input points."""
    interface: np.ndarray
    """(M,) true for the input points that the edge detector chose."""
    point_confidence: np.ndarray
    """(M,) 0 to 1; 1 for input points."""
    label: str
    box: Box
    """The whole object; for a crop that was passed through, the bounds of its points."""
    confidence: float
    refusal: Refusal | None = None
    message: str = ""
    """The refusal in words, with its likely cause."""
    part: np.ndarray | None = None
    """(M,) each point's part, if the model tells parts apart and the crop was completed."""
    track: int | None = None
    """From a `Tracker`, a number that stays with a completed object from frame to frame."""
    rows: np.ndarray | None = None
    """In a `Scene`, its observed points' indices in the sweep."""
    box_error: np.ndarray | None = None
    """(7,) standard deviations of a box that was estimated: of its centre and size along its own axes, and its yaw."""
    velocity: np.ndarray | None = None
    """(3,) m/s from a track's second sighting: over the ground if there are poses, or else relative to the sensor."""
    velocity_error: float | None = None
    """Its standard deviation along either axis of the ground."""

    @property
    def covariance(self) -> np.ndarray | None:
        """(6, 6) of the box's centre and its turns about x, y and z, as in ROS."""
        return None if self.box_error is None else pose_covariance(self.box, self.box_error)

    @classmethod
    def passed_through(cls, points: np.ndarray, refusal: Refusal, message: str) -> Completion:
        """The (N, 3) finite `points` as they are, labelled unknown."""
        count = len(points)
        # Contiguous columns reduce ten times as fast.
        columns = np.ascontiguousarray(points.T, dtype=np.float64) if count else np.zeros((3, 1))
        low, high = columns.min(axis=1) / 2, columns.max(axis=1) / 2
        box = Box(low + high, 2 * np.minimum(high - low, np.finfo(np.float64).max / 2))
        seen, confidence = np.ones(count, dtype=bool), np.ones(count, dtype=np.float32)
        return cls(points, seen, ~seen, confidence, "unknown", box, 0.0, refusal, message)


@dataclass(frozen=True, eq=False)
class Scene:
    """One sweep of N points, completed. Metres, in the sweep's own frame."""

    objects: list[Completion]
    """One for each road user that was found, or else for each detection that was given."""
    ground: np.ndarray
    """(N,) true for returns on the ground, or under it."""
    points: np.ndarray
    """(M, 3) every finite point of the sweep, unmoved and in order, then each object's generated ones."""
    observed: np.ndarray
    """(M,) true for the sweep's points."""
