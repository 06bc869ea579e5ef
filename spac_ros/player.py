"""Plays a bag's clouds, tf and clock into the node. Unlike `ros2 bag play`, it reads every kind and waits for the node.

Its parameters are `bag` (empty for a simulated drive) and `loop`. It takes the same remappings as the node.
"""

import re
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import rclpy
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from rosidl_runtime_py.utilities import get_message

from spac_core.io.bag import BagReader
from spac_core.io.bag.topics import choose_topics, transform_topics
from spac_ros.transforms import TF_QOS

_QOS = QoSProfile(depth=100)
_RESULT_PACKAGES = ("sensor_msgs/", "vision_msgs/", "visualization_msgs/")
_LISTENER_TIMEOUT = 15
_LOOP_PAUSE = 0.1
_DISCOVERY = 1.0
"""Seconds for the node and its listeners to find the publishers, once the node itself has been found."""


class Player:
    def __init__(self, node: Node, bag: BagReader) -> None:
        """Topics that are remapped to the node's inputs are played. If none is, the only cloud topic is."""
        self._node, self._bag = node, bag
        routes = {name: name for name in map(node.resolve_topic_name, ("crops", "sweep")) if name in bag.topics}
        if not routes:
            chosen = choose_topics(bag)
            routes = {chosen.clouds: "crops" if chosen.crops else "sweep"}
        self._clouds = list(routes)
        routes[node.resolve_topic_name("detections")] = "detections"
        # The node listens at the root whatever namespace the robot had.
        routes |= {topic: "/" + topic.rpartition("/")[2] for topic in transform_topics(bag, self._clouds[0])}
        self._static = [topic for topic, to in routes.items() if to == "/tf_static"]
        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._publishers = {
            topic: node.create_publisher(get_message(bag.topics[topic]), to, TF_QOS.get(to, _QOS))
            for topic, to in routes.items()
            if topic in bag.topics
        }

    def wait_for_the_node(self) -> None:
        # A static transform holds from the start, however late the recorder heard it.
        for topic, _, _, data in self._bag.serialised(self._static):
            self._publishers[topic].publish(data)
        while not all(self._publishers[topic].get_subscription_count() for topic in self._clouds):
            time.sleep(0.05)

    def wait_for_a_listener(self) -> None:
        """The node's outputs are volatile, so whoever subscribes after the first frames would miss them."""
        published = self._node.get_publisher_names_and_types_by_node("completion", self._node.get_namespace())
        outputs = [topic for topic, (kind, *_) in published if kind.startswith(_RESULT_PACKAGES)]
        deadline = time.monotonic() + _LISTENER_TIMEOUT
        if not any(map(self._node.count_subscribers, outputs)):
            self._node.get_logger().info(f"waiting up to {_LISTENER_TIMEOUT} s for a subscriber to the results")
        while not any(map(self._node.count_subscribers, outputs)) and time.monotonic() < deadline:
            time.sleep(0.05)

    def play(self) -> None:
        """Once through, at the pace of the recording."""
        offset = None
        for topic, _, nanoseconds, data in self._bag.serialised(self._publishers):
            offset = offset or time.monotonic() - nanoseconds / 1e9
            time.sleep(max(0.0, offset + nanoseconds / 1e9 - time.monotonic()))
            self._clock.publish(Clock(clock=Time(nanoseconds=nanoseconds).to_msg()))
            self._publishers[topic].publish(data)
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=2))


def main() -> None:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as scratch:
        try:
            _run(Node("player", start_parameter_services=False), Path(scratch))
        except (OSError, ValueError) as error:
            as_launch_arguments = re.sub(r"--(crops|sweep) ", r"\1:=", str(error))
            sys.exit(f"cannot play the bag: {as_launch_arguments}")
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C during the exit would only print a traceback


def _run(node: Node, scratch: Path) -> None:
    path, loop = node.declare_parameter("bag", "").value, node.declare_parameter("loop", False).value
    if not path:
        from spac_core.simulate.drive import write_drive  # needs Open3D

        node.get_logger().info("simulating a drive")
        write_drive(scratch / "drive")
    with BagReader(Path(path).expanduser() if path else scratch / "drive") as bag:
        player = Player(node, bag)
        player.wait_for_the_node()
        if not loop:
            player.wait_for_a_listener()
        time.sleep(_DISCOVERY)
        player.play()
        while loop:
            time.sleep(_LOOP_PAUSE)
            player.play()
        node.get_logger().info(f"the bag has ended{': ' + bag.describe_damage() if bag.damage else ''}")


if __name__ == "__main__":
    main()
