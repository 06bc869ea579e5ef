"""Publishing the output topics."""

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy
from rosidl_runtime_py.utilities import get_message

from spac_core.pipeline.outputs import MAX_FRAME_MESSAGES, OUTPUTS, Publisher
from spac_ros.messages import make

_LARGE_DEPTH = 8
"""Messages that are kept for a slow subscriber, where each takes megabytes."""


class Outputs:
    """Reliable publishers. A message is built only while someone listens."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers = {
            topic: node.create_publisher(
                get_message(output.message_type), topic, _LARGE_DEPTH if output.is_large else MAX_FRAME_MESSAGES
            )
            for topic, output in OUTPUTS.items()
        }
        self.publish = Publisher(
            make,
            send=lambda topic, message: self._publishers[topic].publish(message),
            wanted=lambda topic: self._publishers[topic].get_subscription_count() > 0,
        ).publish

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
