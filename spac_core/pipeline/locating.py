"""Where a frame's sensor was and which way is up, from tf at the frame's stamp."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spac_core.io.detections import Detection
from spac_core.io.transforms import TransformBuffer, stamp_of
from spac_core.pipeline.scope import Scope, box_of_bounds
from spac_core.pipeline.settings import PipelineSettings
from spac_core.pipeline.tf_tree import MissingTransformError, TfTree, is_body, is_optical

_OTHER_CLOCK = 2 * 10**9
"""Nanoseconds between a cloud's stamp and the newest transform, beyond which waiting for one is in vain."""


class Location:
    """Of the clouds with this header. Raises MissingTransformError if tf cannot place the sensor.

    A sensor's own tf frame needs no tf. Vectors are in the clouds' tf frame.
    """

    def __init__(self, header: Any, tf: TransformBuffer, settings: PipelineSettings) -> None:
        self.frame_id, self.stamp, self._tf = header.frame_id.lstrip("/"), stamp_of(header), tf
        parents, self._newest = tf.structure()
        self._tree = tree = TfTree(parents, self._newest)
        sensor = settings.sensor_frame or tree.sensor_frame(self.frame_id)
        level = settings.up_frame or tree.up_frame(self.frame_id)
        self.origin = self.transform_from(sensor)[:3, 3].copy()  # a strided view would have kernels compiled anew
        self.up = self.transform_from(level)[:3, :3] @ ((0.0, -1.0, 0.0) if is_optical(level) else (0.0, 0.0, 1.0))

        self.assumption = ""
        """What had to be assumed for want of tf, in words for the user."""
        if not settings.sensor_frame and is_body(sensor):
            self.assumption = (
                f"the sensor of clouds in {self.frame_id!r} is taken to be at {sensor!r}: set sensor_frame to place it"
            )
        if is_optical(level):
            self.assumption = f"{level!r} is taken to be a level camera, with y down: tf can say otherwise"

        body = box_of_bounds(settings.body_box)
        if body:
            frame = settings.body_frame or next(filter(is_body, tree.ancestry(sensor)), "")
            body = body.transformed(self.transform_from(frame or sensor))
            if not frame:
                self.assumption = f"tf has no base_link above {sensor!r}, so body_box is taken to be in that frame"
        self.scope = Scope(body, settings.max_range, settings.classes)

        self.pose: np.ndarray | None = None
        """(4, 4) to the fixed frame, if there is one."""
        self.no_odometry, self.odometry_may_come = "", False
        """Why there is no pose though there is a fixed frame, and whether it may only be late."""
        if fixed := settings.tracking_frame or tree.fixed_frame(self.frame_id):
            try:
                self.pose = np.linalg.inv(self.transform_from(fixed))
            except MissingTransformError as error:
                self.no_odometry = f"tracking without the sensor's pose, as there is {error}"
                self.odometry_may_come = self._other_clock(fixed.lstrip("/")) is None

    def transform_from(self, source: str) -> np.ndarray:
        """(4, 4) from another tf frame to the clouds', or an error that names both."""
        source = source.lstrip("/") or self.frame_id
        if source == self.frame_id:
            return np.eye(4)
        try:
            return self._tf.matrix(self.frame_id, source, self.stamp)
        except LookupError as error:
            cause = str(error)
            if (newest := self._other_clock(source)) is not None:
                cause = (
                    f"the cloud is stamped {self.stamp / 1e9:.1f} s and tf {newest / 1e9:.1f} s, so tf has stopped or "
                    "they use different clocks: have the driver stamp with ROS time instead of the sensor's clock"
                )
            raise MissingTransformError(f"no transform from {source!r} to {self.frame_id!r}: {cause}") from error

    def moved(self, detections: Sequence[Detection | None], source: str) -> list[Detection | None]:
        """Boxes of another tf frame, in the clouds'."""
        move = self.transform_from(source) if detections else np.eye(4)
        return [item and replace(item, box=item.box.transformed(move)) for item in detections]

    def _other_clock(self, source: str) -> int | None:
        """The newest stamp of a transform on the way to `source`, if that is far from the clouds'."""
        path = set(self._tree.ancestry(source)) ^ set(self._tree.ancestry(self.frame_id))
        stamps = (self._newest[name] for name in path if name in self._newest)
        return next((stamp for stamp in stamps if abs(stamp - self.stamp) > _OTHER_CLOCK), None)
