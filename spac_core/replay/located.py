"""One frame of a bag through the node's pipeline, and its results made ready for scoring."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spac_core.completion.results import Refusal
from spac_core.geometry.overlap import levelling
from spac_core.io.bag import stamp_of
from spac_core.io.bag.topics import Topics
from spac_core.io.bag.transforms import TransformBuffer
from spac_core.io.detections import Detection, decode_detections
from spac_core.io.pointcloud2 import decode
from spac_core.live.settings import NodeSettings
from spac_core.pipeline import FrameContext, Scan, ScanResult, cut_crops, cut_sweep
from spac_core.pipeline.tf_tree import find_fixed_pose, find_transform, find_viewpoint
from spac_core.replay.scored_frame import ScoredFrame, Sighting, moved
from spac_core.replay.stream import BagFrame


class LocatedFrame:
    """A frame whose sensor has been found. Raises LookupError if tf cannot find it."""

    def __init__(self, frame: BagFrame, tf: TransformBuffer, topics: Topics, settings: NodeSettings) -> None:
        self._frame, self._topics, self._settings = frame, topics, settings
        self._name, self._stamp = frame.header.frame_id, stamp_of(frame.header)
        self._lookup = partial(tf.matrix, stamp=self._stamp)
        self._sensor = find_viewpoint(self._name, self._lookup, tf.parents, settings.sensor_frame, settings.up_frame)
        self._to_level = levelling(self._sensor.origin, self._sensor.up)
        try:
            self._pose = find_fixed_pose(self._name, self._lookup, tf.parents)
        except LookupError:
            self._pose = None
        self._moment = (
            FrameContext(self._name, self._stamp / 1e9, self._pose, settings.track_by) if settings.tracking else None
        )

    def cut(self, message: Any) -> Scan:
        """Raises ValueError for a malformed cloud, and LookupError if its detections are missing."""
        cloud, sensor = decode(message), self._sensor
        if self._topics.crops:
            scan = cut_crops(cloud, sensor.origin, sensor.up, self._settings.instance_field)
        elif self._topics.detections and self._topics.detections not in self._frame.companions:
            raise LookupError(f"no detections have a stamp within {self._settings.stamp_tolerance} s of the sweep's")
        else:
            scan = cut_sweep(cloud, sensor.origin, sensor.up, self._boxes(self._topics.detections, np.eye(4)))
        return replace(scan, moment=self._moment)

    def scored(self, number: int, answers: list[ScanResult], complain: Callable[[str, Exception], None]) -> ScoredFrame:
        """`complain` is told the topic and the cause where truth or rays cannot be used."""

        def attempt(topic: str | None, read: Callable[[str], Any]) -> Any:
            try:
                return read(topic) if topic in self._frame.companions else None
            except (ValueError, LookupError) as error:
                complain(topic or "", error)
                return None

        sightings = [
            Sighting(item, answer.scan.cloud.points, self._to_level)
            for answer in answers
            for item in answer.objects
            if item.completion.refusal not in (Refusal.EMPTY, Refusal.IMPLAUSIBLE) and len(item.crop.rows)
        ]
        cloud = moved(np.concatenate([answer.scan.cloud.points for answer in answers]), self._to_level)
        sweep = attempt(self._topics.sweep, self._rays) if self._topics.crops else cloud
        labels = attempt(
            self._topics.labels, lambda topic: list(filter(None, self._boxes(topic, self._to_level) or ()))
        )
        surfaces = attempt(self._topics.truth, self._surfaces) or []
        return ScoredFrame(number, self._stamp, sightings, cloud, sweep, self._to_fixed(), labels, surfaces)

    def _boxes(self, topic: str | None, onward: np.ndarray) -> list[Detection | None] | None:
        """In the cloud's frame, and then moved `onward`."""
        if topic is None:
            return None
        message = self._frame.companions[topic][0]
        move = onward @ self._from(message)
        return [item and replace(item, box=item.box.transformed(move)) for item in decode_detections(message)]

    def _rays(self, topic: str) -> np.ndarray:
        message = self._frame.companions[topic][0]
        return moved(decode(message).points, self._to_level @ self._from(message))

    def _surfaces(self, topic: str) -> list[np.ndarray]:
        surfaces = []
        for message in self._frame.companions[topic]:
            scan = cut_crops(decode(message), instance_field=self._settings.instance_field)
            points = moved(scan.cloud.points, self._to_level @ self._from(message))
            surfaces += [points[crop.rows] for crop in scan.crops]
        return surfaces

    def _from(self, message: Any) -> np.ndarray:
        return find_transform(self._name, message.header.frame_id or self._name, self._lookup)

    def _to_fixed(self) -> np.ndarray:
        from_level = np.linalg.inv(self._to_level)
        return from_level if self._pose is None else self._pose @ from_level
