"""Listening to tf, at the root and in the namespaces of the input topics."""

from collections.abc import Iterable
from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from spac_core.io.transforms import TransformBuffer, tf_namespaces

# As tf2's own listener subscribes.
TF_QOS = {
    "/tf": QoSProfile(depth=100),
    "/tf_static": QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}


class Transforms:
    def __init__(self, node: Node, inputs: Iterable[str]) -> None:
        self._node, self.buffer = node, TransformBuffer()
        namespaces = {namespace for topic in inputs for namespace in tf_namespaces(node.resolve_topic_name(topic))}
        topics = {node.resolve_topic_name(namespace + name): name for namespace in namespaces for name in TF_QOS}
        self._subscriptions = [
            node.create_subscription(TFMessage, topic, partial(self.buffer.add, static=name != "/tf"), TF_QOS[name])
            for topic, name in topics.items()
        ]

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
