"""One frame of a bag through the node's pipeline, and its results made ready for scoring."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spac_core.completion.results import Refusal
from spac_core.geometry.overlap import levelling
from spac_core.io.bag import BagReader
from spac_core.io.bag.topics import Topics
from spac_core.io.detections import Detection, decode_detections
from spac_core.io.pointcloud2 import decode
from spac_core.pipeline import Pipeline, ScanResult, cut_crops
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
        """The frame that was last given. None if none of its clouds can be used."""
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
        return LocatedFrame(frame, location, self._pipeline.complete(scans, settings.points), topics, settings)

    def _detections(self, frame: BagFrame, location: Location) -> list[Detection | None] | None:
        if self._topics.detections is None:
            return None
        if self._topics.detections not in frame.companions:
            raise LookupError(f"no detections have a stamp within {self._settings.stamp_tolerance} s of the sweep's")
        return _boxes(frame.companions[self._topics.detections], location)


@dataclass(frozen=True, eq=False)
class LocatedFrame:
    frame: BagFrame
    location: Location
    results: list[ScanResult]
    topics: Topics
    settings: PipelineSettings

    def scored(self, number: int, complain: Complain, with_rejected: bool = False) -> ScoredFrame:
        """`complain` hears where truth or rays cannot be used. Rejected proposals are left out unless asked for."""
        location, to_level = self.location, levelling(self.location.origin, self.location.up)

        def attempt(topic: str | None, read: Callable[[list[Any]], Any]) -> Any:
            try:
                return read(self.frame.companions[topic]) if topic in self.frame.companions else None
            except (ValueError, LookupError) as error:
                complain(topic or "", error)
                return None

        def levelled(message: Any, points: np.ndarray) -> np.ndarray:
            return moved(points, to_level @ location.transform_from(message.header.frame_id))

        def rays(messages: list[Any]) -> np.ndarray:
            return levelled(messages[0], decode(messages[0]).points)

        def labels(messages: list[Any]) -> list[Detection]:
            return [replace(item, box=item.box.transformed(to_level)) for item in _boxes(messages, location) if item]

        def surfaces(messages: list[Any]) -> list[np.ndarray]:
            return [levelled(message, crop.points) for message in messages for crop in self._truth(message)]

        sightings = [
            Sighting(crop, result.scan.cloud.points, to_level)
            for result in self.results
            for crop in result.objects + result.rejected * with_rejected
            if crop.completion.refusal not in (Refusal.EMPTY, Refusal.IMPLAUSIBLE) and len(crop.rows)
        ]
        cloud = moved(np.concatenate([result.scan.cloud.points for result in self.results]), to_level)
        sweep = attempt(self.topics.sweep, rays) if self.topics.crops else cloud
        to_fixed = (np.eye(4) if location.pose is None else location.pose) @ np.linalg.inv(to_level)
        truth = attempt(self.topics.labels, labels), attempt(self.topics.truth, surfaces) or []
        return ScoredFrame(number, location.stamp, sightings, cloud, sweep, to_fixed, *truth)

    def _truth(self, message: Any) -> list[Any]:
        cloud, name = decode(message), self.settings.instance_field
        return cut_crops(cloud, instance_field=name if cloud.field_named(name) else "instance").crops


def _boxes(messages: list[Any], location: Location) -> list[Detection | None]:
    return location.moved(decode_detections(messages[0]), messages[0].header.frame_id)
