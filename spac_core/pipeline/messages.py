"""From a cloud message to a scan that is located, cut and timed: the way in for the node and for replay."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from spac_core.common.recent import RecentTable
from spac_core.completion.completer import Completer
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.io.pointcloud2 import decode
from spac_core.pipeline.locating import Location
from spac_core.pipeline.processing import MAX_STREAMS
from spac_core.pipeline.scans import FrameContext, Scan, cut_crops, cut_sweep
from spac_core.pipeline.settings import PipelineSettings

FRAME_GAP, FRAME_SPAN = 0.04, 0.15
"""Seconds between two messages of one frame, and from its first to its last. Beyond either, the stamp is stuck."""


def read_message(message: Any, is_sweep: bool, settings: PipelineSettings) -> Cloud | Scan:
    """A sweep's cloud, or a scan of crops that is not located yet. Raises ValueError for a malformed message."""
    cloud = decode(message)
    return cloud if is_sweep else cut_crops(cloud, instance_field=settings.instance_field)


def locate_scan(
    content: Cloud | Scan,
    location: Location,
    detections: Sequence[Detection | None] | None,
    context: FrameContext | None,
    completer: Completer,
) -> Scan:
    """What `read_message` gave, ready to complete. Raises ValueError for a sweep that cannot be cut."""
    if isinstance(content, Cloud):
        content = cut_sweep(completer, content, location.origin, location.up, detections, location.scope)
    return replace(content, origin=location.origin, up=location.up, context=context, scope=location.scope)


@dataclass
class _Clock:
    stamp: int
    first_received: float
    last_received: float
    seconds: float
    """What tracking was told."""
    stuck: bool = False


class Timekeeper:
    """Gives each frame its time for tracking: its stamp or, while stamps are stuck, the time of its arrival."""

    def __init__(self) -> None:
        self._clocks: RecentTable[Hashable, _Clock] = RecentTable(MAX_STREAMS)

    def context(
        self, location: Location, is_sweep: bool, received: tuple[float, float], settings: PipelineSettings
    ) -> FrameContext | None:
        """For clouds of which the first and the last were `received` at these seconds, on any clock."""
        if not settings.tracking:
            return None
        stream, (first, last) = (location.frame_id, is_sweep), received
        clock = self._clocks.get(stream)
        if clock is None or clock.stamp != location.stamp:
            clock = _Clock(location.stamp, first, last, location.stamp / 1e9)
        else:
            late = first - clock.last_received > FRAME_GAP or first - clock.first_received > FRAME_SPAN
            clock.stuck, clock.last_received = clock.stuck or is_sweep or late, last
            if clock.stuck:
                clock.seconds = max(location.stamp / 1e9 + first - clock.first_received, clock.seconds + 1e-3)
        self._clocks.put(stream, clock)
        return FrameContext(stream, clock.seconds, location.pose, settings.track_by)
