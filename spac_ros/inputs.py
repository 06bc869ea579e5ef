"""Subscriptions that follow their publishers' reliability.

A reliable subscription hears nothing from a best-effort driver, and a best-effort one loses large scans from anyone.
"""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from sensor_msgs.msg import PointCloud2
from vision_msgs.msg import Detection3DArray

from spac_core.live.worker import Worker


class Input:
    def __init__(self, node: Node, kind: Any, topic: str, callback: Callable[[Any], None], depth: int) -> None:
        self._node, self._kind, self._topic, self._callback, self._depth = node, kind, topic, callback, depth
        self._subscription: Any = None
        self.name = node.resolve_topic_name(topic)
        self.publishers: list[Any] = []

    def follow(self, reliability: str) -> None:
        """Subscribe, or subscribe again if the publishers or the setting now call for another reliability."""
        self.publishers = self._node.get_publishers_info_by_topic(self._topic)
        lossy = reliability == "best_effort" or (reliability == "auto" and any(map(_is_lossy, self.publishers)))
        policy = ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE
        if self._subscription is None or self._subscription.qos_profile.reliability != policy:
            self.close()
            qos = QoSProfile(depth=self._depth, reliability=policy)
            quiet = SubscriptionEventCallbacks(use_default_callbacks=False)  # `faults` says it better
            self._subscription = self._node.create_subscription(
                self._kind, self._topic, self._drain, qos, event_callbacks=quiet
            )

    def faults(self) -> list[str]:
        """Why publishers go unheard."""
        faults = []
        for publisher in self.publishers:
            who = f"{publisher.node_name} publishes {self.name}"
            if not publisher.topic_type.endswith(f"/{self._kind.__name__}"):
                faults.append(f"wrong type: {who} as {publisher.topic_type}, not as {self._kind.__name__}")
            elif _is_lossy(publisher) and not _is_lossy(self._subscription):
                faults.append(f"incompatible QoS: {who} best-effort: set reliability to auto")
        return faults

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)

    def _drain(self, message: Any) -> None:
        """Take a burst in one go: a turn of rclpy's executor costs ten times as much as a small message."""
        self._callback(message)
        with self._subscription.handle:
            for _ in range(self._depth):
                if not (taken := self._subscription.handle.take_message(self._kind, False)):
                    break
                self._callback(taken[0])


class Inputs:
    """The three input topics, feeding one worker."""

    def __init__(self, node: Node, worker: Worker) -> None:
        self._worker = worker
        self._crops = Input(node, PointCloud2, "crops", worker.receive_crops, depth=256)
        self._sweep = Input(node, PointCloud2, "sweep", worker.receive_sweep, depth=32)
        self._detections = Input(node, Detection3DArray, "detections", worker.receive_detections, depth=32)
        self._all = (self._crops, self._sweep, self._detections)
        self.follow()

    def follow(self) -> None:
        for topic in self._all:
            topic.follow(self._worker.settings.reliability)
        self._worker.detector_present = bool(self._detections.publishers)

    def faults(self) -> list[str]:
        """Why nothing can come in, as far as the graph shows it."""
        faults = [fault for topic in self._all for fault in topic.faults()]
        if not self._crops.publishers and not self._sweep.publishers:
            names = f"{self._crops.name} or {self._sweep.name}"
            faults.append(f"no publisher: nothing publishes {names}: launch with crops:=TOPIC or sweep:=TOPIC")
        elif self._sweep.publishers and self._worker.needs_detections and not self._detections.publishers:
            faults.append(f"no publisher: nothing publishes {self._detections.name}")
        return faults

    def close(self) -> None:
        for topic in self._all:
            topic.close()


def _is_lossy(endpoint: Any) -> bool:
    return bool(endpoint.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT)
