"""One frame of a bag through the node's pipeline, and its results made ready for scoring."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spac_core.completion.results import Refusal
from spac_core.geometry.overlap import levelling
from spac_core.io.bag import BagReader
from spac_core.io.bag.topics import Topics
from spac_core.io.detections import Detection, decode_detections
from spac_core.io.pointcloud2 import decode
from spac_core.pipeline import Pipeline, Scan, ScanResult, cut_crops
from spac_core.pipeline.locating import Location
from spac_core.pipeline.messages import Timekeeper, locate_scan, read_message
from spac_core.pipeline.settings import PipelineSettings
from spac_core.replay.scored_frame import ScoredFrame, Sighting, moved
from spac_core.replay.stream import BagFrame, FrameStream

Complain = Callable[[str, Exception], None]
"""Is told the topic and the cause of each message that cannot be used."""


class BagPipeline:
    """The node's work on a bag's frames, never short of time."""

    def __init__(
        self, bag: BagReader, topics: Topics, pipeline: Pipeline, settings: PipelineSettings, complain: Complain
    ) -> None:
        self._topics, self._pipeline, self._settings, self._complain = topics, pipeline, settings, complain
        self._stream, self._timekeeper = FrameStream(bag, topics, settings.stamp_tolerance, complain), Timekeeper()

    def __iter__(self) -> Iterator[BagFrame]:
        return iter(self._stream)

    def complete(self, frame: BagFrame) -> LocatedFrame | None:
        """`prepare`, and then `finish`."""
        located = self.prepare(frame)
        return located and self.finish(located)

    def finish(self, located: LocatedFrame) -> LocatedFrame:
        """With its results. This may run beside the `prepare` of a later frame."""
        return replace(located, results=self._pipeline.complete(located.scans, self._settings.points))

    def prepare(self, frame: BagFrame) -> LocatedFrame | None:
        """The frame that was last given, cut up. None if none of its clouds can be used."""
        topics, settings, is_sweep, scans = self._topics, self._settings, not self._topics.crops, []
        try:
            location = Location(frame.header, self._stream.tf, settings)
            detections = self._detections(frame, location)
        except LookupError as error:
            for _ in frame.clouds:
                self._complain(topics.clouds, error)
            return None
        context = self._timekeeper.context(location, is_sweep, (frame.time / 1e9, frame.last_time / 1e9), settings)
        for message in frame.clouds:
            try:
                content = read_message(message, is_sweep, settings)
                scans.append(locate_scan(content, location, detections, context, self._pipeline.completer))
            except ValueError as error:
                self._complain(topics.clouds, error)
        if not scans:
            return None
        return LocatedFrame(frame, location, scans, _Companions(frame, location, topics, settings.instance_field))

    def _detections(self, frame: BagFrame, location: Location) -> list[Detection | None] | None:
        if self._topics.detections is None:
            return None
        if self._topics.detections not in frame.companions:
            raise LookupError(f"no detections have a stamp within {self._settings.stamp_tolerance} s of the sweep's")
        return _boxes(frame.companions[self._topics.detections], location)


class _Companions:
    """A frame's truth and rays in its level frame, read while tf still holds their transforms."""

    def __init__(self, frame: BagFrame, location: Location, topics: Topics, instance_field: str) -> None:
        self._frame, self._location, self._instance_field = frame, location, instance_field
        self.to_level = levelling(location.origin, location.up)
        self.faults: list[tuple[str, Exception]] = []
        self.rays: np.ndarray | None = self._attempt(topics.sweep if topics.crops else None, self._rays)
        self.labels: list[Detection] | None = self._attempt(topics.labels, self._labels)
        self.surfaces: list[np.ndarray] = self._attempt(topics.truth, self._surfaces) or []

    def _attempt(self, topic: str | None, read: Callable[[list[Any]], Any]) -> Any:
        try:
            return read(self._frame.companions[topic]) if topic in self._frame.companions else None
        except (ValueError, LookupError) as error:
            self.faults.append((topic or "", error))
            return None

    def _levelled(self, message: Any, points: np.ndarray) -> np.ndarray:
        return moved(points, self.to_level @ self._location.transform_from(message.header.frame_id))

    def _rays(self, messages: list[Any]) -> np.ndarray:
        return self._levelled(messages[0], decode(messages[0]).points)

    def _labels(self, messages: list[Any]) -> list[Detection]:
        return [item.transformed(self.to_level) for item in _boxes(messages, self._location) if item]

    def _surfaces(self, messages: list[Any]) -> list[np.ndarray]:
        surfaces = []
        for message in messages:
            cloud, name = decode(message), self._instance_field
            crops = cut_crops(cloud, instance_field=name if cloud.field_named(name) else "instance").crops
            surfaces += [self._levelled(message, crop.points) for crop in crops]
        return surfaces


@dataclass(frozen=True, eq=False)
class LocatedFrame:
    frame: BagFrame
    location: Location
    scans: list[Scan]
    companions: _Companions
    results: list[ScanResult] = field(default_factory=list)

    def scored(self, number: int, complain: Complain, with_rejected: bool = False) -> ScoredFrame:
        """`complain` hears where truth or rays cannot be used. Rejected proposals are left out unless asked for."""
        location, given, to_level = self.location, self.companions, self.companions.to_level
        for fault in given.faults:
            complain(*fault)
        sightings = [
            Sighting(crop, result.scan.cloud.points, to_level)
            for result in self.results
            for crop in result.objects + result.rejected * with_rejected
            if crop.completion.refusal not in (Refusal.EMPTY, Refusal.IMPLAUSIBLE) and len(crop.rows)
        ]
        sweep = self.scans[0].sweep
        cloud = sweep.points if sweep else moved(np.concatenate([scan.cloud.points for scan in self.scans]), to_level)
        rays = cloud if sweep else given.rays
        to_fixed = (np.eye(4) if location.pose is None else location.pose) @ np.linalg.inv(to_level)
        truth = given.labels, given.surfaces
        return ScoredFrame(number, location.stamp, sightings, cloud, rays, to_fixed, *truth, self.results, to_level)


def _boxes(messages: list[Any], location: Location) -> list[Detection | None]:
    return location.moved(decode_detections(messages[0]), messages[0].header.frame_id)
