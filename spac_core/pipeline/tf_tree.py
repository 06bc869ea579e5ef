"""Reading a tf tree: which of its frames is the sensor's, which is level, and which is fixed.

The tree's structure decides: what is joined by static transforms is one rigid body, and a frame that a body moves in is
fixed. The names of REP 105 only settle what the structure leaves open, such as a joint against odometry.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

_WORLD = re.compile(r"(^|[/_])(map|odom|world|earth|utm|enu)(_(frame|combined|enu|\d+))?$|(^|/)odom_", re.IGNORECASE)
_BODY = re.compile(r"(^|/)base_(link|footprint)$", re.IGNORECASE)
_BASE = re.compile(r"(^|/)base[^/]*$", re.IGNORECASE)
_OPTICAL = re.compile(r"optical[^/]*$", re.IGNORECASE)
_LIDAR = re.compile(r"(lidar|velo|ouster|livox|hesai|pandar)[^/]*$", re.IGNORECASE)


class MissingTransformError(LookupError):
    """tf cannot tell where the sensor is or which way is up. The transform may only be late."""


@dataclass(frozen=True, eq=False)
class TfTree:
    parents: Mapping[str, str]
    moving: Collection[str]
    """The frames whose transform to their parent is not static."""

    def sensor_frame(self, frame_id: str) -> str:
        """The cloud's own frame, unless that is a robot's or a fixed one: then the robot's one LiDAR, or the robot."""
        if self._is_fixed(frame_id):
            robots = self._robots_in(frame_id)
            if len(robots) > 1:  # other things that are tracked carry no sensor
                robots = [robot for robot in robots if self._lidars_on(robot) or self._bodies_on(robot)]
            if len(robots) == 1:
                return self._sensor_on(robots[0])
            if not robots and len(masts := self._lidars_on(frame_id)) == 1:
                return masts[0]
            raise MissingTransformError(
                f"no transform from a sensor to {frame_id!r}, which is not a sensor's frame: publish one, and name the "
                f"sensor's frame in sensor_frame (or set it to {frame_id!r} if the sensor is at that origin)"
            )
        is_robot = not _is_lidar(frame_id) and self._bodies_on(frame_id)
        return self._sensor_on(frame_id) if is_robot else frame_id

    def up_frame(self, frame_id: str) -> str:
        """The nearest frame at or above the cloud's that is level by convention, or else the top of the tree."""
        ancestry = self.ancestry(frame_id)
        return next((name for name in ancestry if is_body(name) or _WORLD.search(name)), ancestry[-1])

    def fixed_frame(self, frame_id: str) -> str | None:
        """The nearest frame that the robot moves in, since odom is smooth where map jumps. None if there is none."""
        if self._is_fixed(frame_id):
            return frame_id
        ancestry = self.ancestry(frame_id)
        top_of_robot = max((index for index, name in enumerate(ancestry) if _BASE.search(name)), default=None)
        for index, name in enumerate(ancestry[1:], 1):
            if _WORLD.search(name) or (top_of_robot is not None and index > top_of_robot):
                return name
        if top_of_robot is None and any(name in self.moving for name in ancestry):
            return ancestry[-1]
        # Odometry that is published upside down, with the fixed frame as a child of the robot.
        inverted = [child for child in self.moving if _WORLD.search(child) and self.parents[child] in ancestry]
        return min(inverted, default=None)

    def ancestry(self, frame_id: str) -> list[str]:
        """The frame, its parent, and so on. Stops short of a loop."""
        ancestry = [frame_id]
        while ancestry[-1] in self.parents and self.parents[ancestry[-1]] not in ancestry:
            ancestry.append(self.parents[ancestry[-1]])
        return ancestry

    def _is_fixed(self, frame_id: str) -> bool:
        """Named so, or with no robot's name, on nothing that moves, and with one thing that moves in it."""
        if _WORLD.search(frame_id):
            return True
        if _is_lidar(frame_id) or any(_BASE.search(name) or name in self.moving for name in self.ancestry(frame_id)):
            return False
        robots = self._robots_in(frame_id)
        return len(robots) == 1 or any(map(self._bodies_on, robots))

    def _robots_in(self, frame_id: str) -> list[str]:
        """The topmost frames that move in a fixed one; or the root, if odometry is published upside down."""
        if frame_id in self.moving and not self._children(frame_id) and not _WORLD.search(self.parents[frame_id]):
            return self.ancestry(frame_id)[-1:]
        robots, fixed = [], [frame_id]
        for name in fixed:
            for child in self._children(name):
                if not _WORLD.search(child) and (child in self.moving or is_body(child)):
                    robots.append(child)
                elif child not in fixed:
                    fixed.append(child)
        return robots

    def _sensor_on(self, robot: str) -> str:
        lidars = self._lidars_on(robot)
        return lidars[0] if len(lidars) == 1 else (self._bodies_on(robot) or [robot])[-1]

    def _lidars_on(self, frame_id: str) -> list[str]:
        """A mount and the sensor on it count once."""
        lidars = list(filter(_is_lidar, self._at_and_below(frame_id)))
        mounts = {above for lidar in lidars for above in self.ancestry(lidar)[1:]}
        return [lidar for lidar in lidars if lidar not in mounts]

    def _bodies_on(self, frame_id: str) -> list[str]:
        return sorted(filter(is_body, self._at_and_below(frame_id)), key=lambda name: len(self.ancestry(name)))

    def _at_and_below(self, frame_id: str) -> Iterable[str]:
        return dict.fromkeys([frame_id, *(child for child in self.parents if frame_id in self.ancestry(child))])

    def _children(self, frame_id: str) -> list[str]:
        return [child for child, parent in self.parents.items() if parent == frame_id]


def is_body(frame_id: str) -> bool:
    return bool(_BODY.search(frame_id))


def is_optical(frame_id: str) -> bool:
    return bool(_OPTICAL.search(frame_id))


def _is_lidar(frame_id: str) -> bool:
    return bool(_LIDAR.search(frame_id)) and not _WORLD.search(frame_id)
