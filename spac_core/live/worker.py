"""Completing clouds as they arrive, on a thread of its own."""

from __future__ import annotations

import gc
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch

from spac_core.completion.completer import Completer
from spac_core.completion.results import Refusal
from spac_core.inference.threads import limit_threads
from spac_core.io.detections import decode_detections
from spac_core.io.pointcloud2 import decode
from spac_core.live.frame_queue import FrameQueue, Message, QueuedFrame, time_allowed
from spac_core.live.health import Health
from spac_core.live.pairing import DetectionStore, UnpairedError, nanoseconds
from spac_core.live.settings import NodeSettings
from spac_core.pipeline import FrameContext, Pipeline, Scan, ScanResult, cut_crops, cut_sweep
from spac_core.pipeline.tf_tree import Lookup, MissingTransformError, find_fixed_pose, find_transform, find_viewpoint

_POLL = 0.002
"""Seconds between looks at frames that wait for a transform or for the end of a burst."""


class TransformTree(Protocol):
    @property
    def parents(self) -> Mapping[str, str]: ...

    def matrix(self, target: str, source: str, nanoseconds: int) -> np.ndarray:
        """(4, 4) from source to target. Raises LookupError."""


class Worker:
    """The `receive` methods take ROS messages and return at once, and
    `publish(header, answer, mesh_objects)` is called in turn.

    `settings` and `detector_present` may be set at any time.
    """

    def __init__(
        self,
        settings: NodeSettings,
        tree: TransformTree,
        publish: Callable[[Any, ScanResult, int], None],
        health: Health,
    ) -> None:
        """Returns once the model is warm. Raises what `Completer.load` raises."""
        self.settings, self.detector_present = settings, False
        self._tree, self._publish, self._health = tree, publish, health
        self._queue, self._detections = FrameQueue(), DetectionStore()
        self._news, self._running = threading.Condition(), True
        # torch keeps a pool for each thread that calls it, so the thread that will serve is the one to warm up.
        self._thread = ThreadPoolExecutor(1, "completion")
        self._pipeline = self._thread.submit(_load, settings).result()
        self.device = str(self._pipeline.completer.device)
        gc.freeze()  # a full collection of all that torch imports takes longer than a frame
        self._thread.submit(self._serve)

    @property
    def needs_detections(self) -> bool:
        choice = self.settings.cut_sweeps_by
        return self.detector_present if choice == "auto" else choice == "detections"

    def close(self) -> None:
        """Finish the batch in hand, drop what waits, and free the model."""
        with self._news:
            self._running = False
            self._news.notify()
        self._thread.shutdown()
        self._health.count(dropped=self._queue.remove(self._queue.waiting()))
        del self._pipeline
        gc.unfreeze()
        gc.collect()
        torch.cuda.empty_cache()

    def receive_crops(self, message: Any) -> None:
        self._receive(message, is_sweep=False)

    def receive_sweep(self, message: Any) -> None:
        self._receive(message, is_sweep=True)

    def receive_detections(self, message: Any) -> None:
        detections = decode_detections(message)
        if None in detections:
            self._health.report("malformed detection", "a box that is not finite or has no size was left out")
        with self._news:
            self._detections.add(message.header, detections)
            self._news.notify()

    def _receive(self, message: Any, is_sweep: bool) -> None:
        arrived = time.monotonic()
        self._health.count(received=1)
        with self._refusing(1):
            cloud = decode(message)
            crops = None if is_sweep else cut_crops(cloud, instance_field=self.settings.instance_field).crops
            with self._news:
                self._queue.add(Message(message.header, cloud, crops, arrived))
                self._news.notify()

    def _serve(self) -> None:
        while batch := self._next_batch():
            with self._refusing(len(batch)):
                for (_, message), answer in zip(batch, self._complete(batch), strict=True):
                    with self._refusing(1):
                        self._publish(message.header, answer, self.settings.mesh_objects)
                        self._account(answer, time.monotonic() - message.arrived)

    @contextmanager
    def _refusing(self, count: int) -> Iterator[None]:
        """An error costs `count` messages, and never the thread."""
        try:
            yield
        except ValueError as error:
            self._health.report("malformed cloud", error, refused=count)
        except Exception as error:  # noqa: BLE001  (out of memory, say: the next frame may still succeed)
            self._health.report("completion failed", repr(error), refused=count)

    def _next_batch(self) -> list[tuple[QueuedFrame, Message]]:
        """Blocks until there is work. Empty once the worker is closed."""
        with self._news:
            while self._running:
                now, settings = time.monotonic(), self.settings
                for frame in self._queue.waiting():
                    if not frame.ready:
                        self._prepare(frame, now, settings)
                if stale := self._queue.drop_stale(now, settings):
                    self._health.report("overload", "stale frames were dropped for newer ones", dropped=stale)
                if batch := self._queue.take(now, settings):
                    return batch
                self._news.wait(_POLL if self._queue.waiting() else None)
        return []

    def _prepare(self, frame: QueuedFrame, now: float, settings: NodeSettings) -> None:
        """Make the frame ready, leave it to wait, or refuse it if it has waited long enough."""
        try:
            self._pair(frame, settings)
            self._locate(frame, now, settings)
            frame.ready = True
        except UnpairedError as error:
            if now - frame.arrived > settings.detections_timeout:
                self._health.report("stamps do not pair up", error, refused=self._queue.remove([frame]))
        except MissingTransformError as error:
            if now - frame.arrived > settings.tf_timeout:
                self._health.report("missing transform", error, refused=self._queue.remove([frame]))
        except Exception as error:  # noqa: BLE001  (no input may end this thread)
            self._health.report("completion failed", repr(error), refused=self._queue.remove([frame]))
        if not frame.ready:
            frame.waiting_since = now

    def _pair(self, frame: QueuedFrame, settings: NodeSettings) -> None:
        if self.needs_detections and frame.is_sweep and frame.detections is None:
            claimed = self._detections.claim(frame.header.stamp, settings.stamp_tolerance)
            frame.detections_frame, frame.detections = claimed

    def _locate(self, frame: QueuedFrame, now: float, settings: NodeSettings) -> None:
        name, lookup = frame.header.frame_id, partial(self._tree.matrix, nanoseconds=nanoseconds(frame.header.stamp))
        frame.viewpoint = find_viewpoint(name, lookup, self._tree.parents, settings.sensor_frame, settings.up_frame)
        if frame.viewpoint.assumption:
            self._health.mention(frame.viewpoint.assumption)
        if settings.tracking:
            pose = self._fixed_pose(name, lookup, patient=now - frame.arrived <= settings.tf_timeout)
            stamp = nanoseconds(frame.header.stamp) / 1e9
            frame.moment = FrameContext((name, frame.is_sweep), stamp, pose, settings.track_by)
        if frame.detections:
            move = find_transform(name, frame.detections_frame or name, lookup)
            frame.detections = [hint and replace(hint, box=hint.box.transformed(move)) for hint in frame.detections]

    def _fixed_pose(self, name: str, lookup: Lookup, patient: bool) -> np.ndarray | None:
        try:
            return find_fixed_pose(name, lookup, self._tree.parents)
        except MissingTransformError as error:
            if patient:
                raise
            self._health.report("no odometry", f"tracking without the sensor's pose, as there is {error}")
            return None

    def _complete(self, batch: list[tuple[QueuedFrame, Message]]) -> list[ScanResult]:
        """Only a sweep can fail to be cut, and a sweep is a batch of its own."""
        now, settings = time.monotonic(), self.settings
        deadline = now + time_allowed([frame for frame, _ in batch], now, settings)
        scans = [_cut(frame, message) for frame, message in batch]
        return self._pipeline.complete(scans, settings.points, deadline - time.monotonic())

    def _account(self, answer: ScanResult, latency: float) -> None:
        refusals = answer.refusals()
        passed = refusals.total()
        self._health.answered(latency)
        self._health.count(objects_completed=len(answer.objects) - passed, objects_passed_through=passed)
        if faults := answer.faults():
            self._health.report("implausible crop", faults[0])
        if late := refusals[Refusal.OVERLOAD]:
            reason = f"the farthest {late} did not fit in time_budget"
            self._health.report("too many objects", reason, objects_out_of_time=late)


def _load(settings: NodeSettings) -> Pipeline:
    limit_threads(settings.threads)
    pipeline = Pipeline(Completer.load(settings.weights or None, settings.device))
    pipeline.warm_up(settings.points)
    return pipeline


def _cut(frame: QueuedFrame, message: Message) -> Scan:
    assert frame.viewpoint is not None
    origin, up = frame.viewpoint.origin, frame.viewpoint.up
    if message.crops is None:
        return replace(cut_sweep(message.cloud, origin, up, frame.detections), moment=frame.moment)
    return Scan(message.cloud, message.crops, origin, up, moment=frame.moment)
