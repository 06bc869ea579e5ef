"""Where the sensor is, and which way is up, in a cloud's frame."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

Lookup = Callable[[str, str], np.ndarray]
"""(target, source) -> the (4, 4) transform from source to target at the cloud's stamp. Raises LookupError."""

# The names of REP 103 and 105, with the prefixes and suffixes that robots give them.
_WORLD = re.compile(r"(^|[/_])(map|odom|world|earth|utm|enu)(_(frame|combined|enu|\d+))?$|(^|/)odom_", re.IGNORECASE)
_BODY = re.compile(r"(^|/)base_(link|footprint)$", re.IGNORECASE)
_OPTICAL = re.compile(r"optical[^/]*$", re.IGNORECASE)
_LIDAR = re.compile(r"(lidar|velo|ouster|livox|hesai|pandar)[^/]*$", re.IGNORECASE)


class MissingTransformError(LookupError):
    """tf cannot tell where the sensor is or which way is up. The transform may only be late."""


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """What the completer must know about a cloud's frame."""

    origin: np.ndarray
    """(3,) the sensor's position, in metres."""
    up: np.ndarray
    """(3,) a unit vector."""
    assumption: str = ""
    """What had to be assumed for want of tf, in words for the user."""


def find_viewpoint(
    frame: str, lookup: Lookup, parents: Mapping[str, str], sensor_frame: str = "", up_frame: str = ""
) -> Viewpoint:
    """The viewpoint of a cloud in `frame`. `parents` maps each frame that tf knows to its parent.

    `sensor_frame` and `up_frame` are inferred from the tree when they are empty. A sensor's own frame needs no tf.
    """
    frame = frame.lstrip("/")
    sensor = sensor_frame or _infer_sensor_frame(frame, parents)
    level = up_frame or _infer_up_frame(frame, parents)
    up, assumption = (0.0, 0.0, 1.0), ""
    if not sensor_frame and _BODY.search(sensor):
        assumption = f"the sensor of clouds in {frame!r} is taken to be at {sensor!r}: set sensor_frame to place it"
    if _OPTICAL.search(level):
        up, assumption = (0.0, -1.0, 0.0), f"{level!r} is taken to be a level camera, with y down: tf can say otherwise"
    origin = find_transform(frame, sensor, lookup)[:3, 3]
    return Viewpoint(origin, find_transform(frame, level, lookup)[:3, :3] @ up, assumption)


def find_fixed_pose(frame: str, lookup: Lookup, parents: Mapping[str, str]) -> np.ndarray | None:
    """(4, 4) from `frame` to the nearest frame that the robot moves in, or None if tf has no such frame.

    The nearest, since odom is smooth where map jumps.
    """
    on_robot = False
    for name in _ancestry(frame.lstrip("/"), parents):
        if _WORLD.search(name) or (on_robot and not name.rpartition("/")[2].startswith("base")):
            return find_transform(name, frame, lookup)
        on_robot = on_robot or bool(_BODY.search(name))
    return None


def find_transform(target: str, source: str, lookup: Lookup) -> np.ndarray:
    """The (4, 4) transform from `source` to `target`, or an error that names both."""
    target, source = target.lstrip("/"), source.lstrip("/")
    if target == source:
        return np.eye(4)
    try:
        return lookup(target, source)
    except LookupError as error:
        raise MissingTransformError(f"no transform from {source!r} to {target!r}: {error}") from error


def _infer_sensor_frame(frame: str, parents: Mapping[str, str]) -> str:
    """The cloud's own frame, unless that is the robot's or the world's: then the one LiDAR in it, or the one robot."""
    below = [child for child in parents if frame in _ancestry(child, parents)[1:]]
    in_world = bool(_WORLD.search(frame))
    if not in_world and (_LIDAR.search(frame) or not _matching(_BODY, [frame, *below])):
        return frame
    for pattern in (_LIDAR, _BODY):
        matches = _matching(pattern, [frame, *below] if not in_world else below)
        # A mount and the sensor on it count once.
        tips = set(matches) - {above for match in matches for above in _ancestry(match, parents)[1:]}
        if len(tips) == 1:
            return tips.pop()
    if _BODY.search(frame):
        return frame
    raise MissingTransformError(
        f"no transform from a sensor to {frame!r}, which is not a sensor's frame: publish one, and name the sensor's "
        f"frame in sensor_frame (or set it to {frame!r} if the sensor is at that origin)"
    )


def _infer_up_frame(frame: str, parents: Mapping[str, str]) -> str:
    """The nearest frame at or above the cloud's that is level by convention, or else the top of the tree."""
    ancestry = _ancestry(frame, parents)
    return next((name for name in ancestry if _BODY.search(name) or _WORLD.search(name)), ancestry[-1])


def _ancestry(frame: str, parents: Mapping[str, str]) -> list[str]:
    """`frame`, its parent, and so on. Stops short of a loop."""
    ancestry = [frame]
    while ancestry[-1] in parents and parents[ancestry[-1]] not in ancestry:
        ancestry.append(parents[ancestry[-1]])
    return ancestry


def _matching(pattern: re.Pattern[str], frames: Iterable[str]) -> list[str]:
    return [frame for frame in frames if pattern.search(frame)]
