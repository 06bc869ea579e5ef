"""The output topics."""

from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy
from sensor_msgs.msg import PointCloud2
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from spac_core.io.detections import encode_detections
from spac_core.io.markers import encode_markers, encode_meshes
from spac_core.io.pointcloud2 import encode
from spac_core.pipeline import ScanResult
from spac_ros.messages import make

_TYPES = {
    "completed": PointCloud2,
    "objects": Detection3DArray,
    "markers": MarkerArray,
    "meshes": MarkerArray,
    "interface": PointCloud2,
}
_DEPTH = 128  # a frame may be one message for each object


class Outputs:
    """Reliable publishers. All but `completed` are built only while someone listens."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers = {topic: node.create_publisher(kind, topic, _DEPTH) for topic, kind in _TYPES.items()}
        self._marker_ids, self._mesh_ids = _Numbering(), _Numbering()

    def publish(self, header: Any, answer: ScanResult, mesh_objects: int) -> None:
        completed, objects, markers, meshes, interface = self._publishers.values()
        completed.publish(encode(answer.cloud(), header, make))
        if objects.get_subscription_count():
            objects.publish(encode_detections(answer.detections(), header, make))
        if markers.get_subscription_count():
            shown = [item.detection for item in answer.completed()]
            markers.publish(encode_markers(shown, header, make, self._marker_ids.take(header, len(shown))))
        if interface.get_subscription_count():
            interface.publish(encode(answer.interface(), header, make))
        if mesh_objects and meshes.get_subscription_count():
            surfaces = answer.meshes(mesh_objects)
            meshes.publish(encode_meshes(surfaces, header, make, self._mesh_ids.take(header, len(surfaces))))

    def faults(self) -> list[str]:
        """Why subscribers hear nothing."""
        return [
            f"incompatible QoS: {subscriber.node_name} wants {publisher.topic_name} transient-local, but it is volatile"
            for topic, publisher in self._publishers.items()
            for subscriber in self._node.get_subscriptions_info_by_topic(topic)
            if subscriber.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        ]

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)


class _Numbering:
    """A frame's first markers start at 0, and so replace the last frame's; those of its other messages are added."""

    def __init__(self) -> None:
        self._stamp, self._used = None, 0

    def take(self, header: Any, count: int) -> int:
        first = self._used if header.stamp == self._stamp and self._used < _DEPTH else 0
        self._stamp, self._used = header.stamp, first + count
        return first
