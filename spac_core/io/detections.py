"""Boxes with a class and an id, and their form as vision_msgs/Detection3DArray."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spac_core.geometry.boxes import Box
from spac_core.geometry.covariance import pose_covariance
from spac_core.io.pointcloud2 import Make

_MAX_VALUE = 1e9
"""Beyond any map's coordinates, and far from overflowing."""
_LABELS = {
    "vehicle": ("car", "van", "suv", "pickup"),
    "large_vehicle": ("truck", "bus", "tram", "trailer"),
    "pedestrian": ("person", "person_sitting"),
    "cyclist": ("bicycle", "motorcycle", "motorcyclist"),
}


@dataclass(frozen=True, eq=False)
class Detection:
    box: Box
    label: str = ""
    score: float = 1.0
    id: str = ""
    box_error: np.ndarray | None = None
    velocity: np.ndarray | None = None
    velocity_error: float | None = None
    """These three are as in a `Completion`."""

    def transformed(self, transform: np.ndarray) -> Detection:
        """In another frame, given the (4, 4) transform into it."""
        velocity = None if self.velocity is None else transform[:3, :3] @ self.velocity
        return replace(self, box=self.box.transformed(transform), velocity=velocity)


def known_label(name: str) -> str:
    """The completer's label for a data set's class, such as Van or vehicle.truck; otherwise "unknown"."""
    for word in reversed(name.lower().split(".")):
        for label, others in _LABELS.items():
            if word == label or word in others:
                return label
    return "unknown"


def decode_detections(message: Any) -> list[Detection | None]:
    """One entry for each detection, in the header's frame: None where its box is not finite or has no size."""
    return [_decode(detection) for detection in message.detections]


def encode_detections(detections: Sequence[Detection], header: Any, make: Make) -> Any:
    encoded = [_encode(item, header, make) for item in detections]
    return make("vision_msgs/msg/Detection3DArray", header=header, detections=encoded)


def encode_pose(box: Box, make: Make) -> Any:
    """The box's centre and orientation as a geometry_msgs/Pose."""
    return make(
        "geometry_msgs/msg/Pose",
        position=encode_vector("Point", box.centre, make),
        orientation=encode_vector("Quaternion", box.orientation, make),
    )


def encode_vector(kind: str, values: np.ndarray, make: Make) -> Any:
    """A geometry_msgs Point, Vector3 or Quaternion."""
    return make(f"geometry_msgs/msg/{kind}", **dict(zip("xyzw", map(float, values), strict=False)))


def decode_vector(message: Any) -> np.ndarray:
    """(3,) or, for a quaternion, (4,)."""
    return np.array([getattr(message, axis) for axis in "xyzw" if hasattr(message, axis)], np.float64)


def _decode(detection: Any) -> Detection | None:
    pose, size = detection.bbox.center, decode_vector(detection.bbox.size)
    turn = decode_vector(pose.orientation)
    centre = decode_vector(pose.position)
    if not ((np.abs([*centre, *size, *turn]) < _MAX_VALUE).all() and (size > 0).all()):
        return None
    box = Box.from_quaternion(centre, size, turn if np.abs(turn).max() > 1e-9 else (0, 0, 0, 1))  # unset is upright
    # Before Galactic a result was its own hypothesis, with a numeric id for its class, and a detection had no id.
    guesses = [getattr(result, "hypothesis", result) for result in detection.results]
    identity = getattr(detection, "id", "")
    if not guesses:
        return Detection(box, id=identity)
    best = max(guesses, key=lambda guess: guess.score)
    return Detection(box, best.class_id if hasattr(best, "class_id") else str(best.id), best.score, identity)


def _encode(detection: Detection, header: Any, make: Make) -> Any:
    pose, errors = encode_pose(detection.box, make), detection.box_error
    covariance = np.zeros(36) if errors is None else pose_covariance(detection.box, errors).ravel()
    result = make(
        "vision_msgs/msg/ObjectHypothesisWithPose",
        hypothesis=make("vision_msgs/msg/ObjectHypothesis", class_id=detection.label, score=float(detection.score)),
        pose=make("geometry_msgs/msg/PoseWithCovariance", pose=pose, covariance=covariance),
    )
    bbox = make("vision_msgs/msg/BoundingBox3D", center=pose, size=encode_vector("Vector3", detection.box.size, make))
    return make("vision_msgs/msg/Detection3D", header=header, results=[result], bbox=bbox, id=detection.id)
