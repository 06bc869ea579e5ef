"""Loads the launched node over DDS on loopback, and prints delay, losses and memory.

Needs SPAC_DATA, and ROS 2 sourced. It launches this checkout, with this interpreter.
"""

import argparse
import os
import shlex
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import inputs
import numpy as np
from rclpy.serialization import serialize_message
from sensor_msgs.msg import PointCloud2
from vision_msgs.msg import Detection3DArray

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "test/ros"))
import harness  # noqa: E402

STAMP = struct.Struct("<4xiI")  # a message with a header starts with its stamp
CONSUMERS = ("scene", "obstacles", "tracks")


@dataclass
class Soak:
    sent: int
    delays: list = field(default_factory=list)
    """Seconds from publish to receipt."""
    replies: list = field(default_factory=list)
    """Seconds that a service took to answer."""
    memory: list = field(default_factory=list)
    """The node's resident megabytes, each second."""
    heard: dict = field(default_factory=dict)
    """The delays of each further topic."""
    counts: dict = field(default_factory=dict)


def parse_arguments(words=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--rate", type=float, default=10, help="frames a second")
    parser.add_argument("--objects", type=int, default=16, help="in a frame of crops")
    parser.add_argument(
        "--form", choices=["crops", "burst", "sweep"], default="crops", help="burst: one object a message"
    )
    parser.add_argument("--best-effort", action="store_true", help="publish as most drivers do")
    parser.add_argument("--stock-dds", action="store_true", help="publish without config/fastdds.xml")
    parser.add_argument("--consumers", action="store_true", help=f"also listen to {', '.join(CONSUMERS)}")
    parser.add_argument("--busy", action="store_true", help="run a busy loop beside the node")
    parser.add_argument("launch_arguments", nargs="*", metavar="NAME:=VALUE")
    return parser.parse_args(words)


def make_frames(form, objects):
    """Each is a list of serialised messages."""
    if form == "sweep":
        frames = [[harness.cloud(sweep[:, :3], intensity=sweep[:, 3])] for sweep in inputs.sweeps()]
    else:
        tracked = inputs.tracked_crops(objects)
        frames = [[harness.crops_cloud(each)] if form == "crops" else map(harness.cloud, each) for each in tracked]
    return [[serialize_message(message) for message in frame] for frame in frames]


def register_checkout(prefix):
    """The shell line that lets ROS find the checkout as if it were installed in `prefix`."""
    index = prefix / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (index / "spac_ros").touch()
    (prefix / "share/spac_ros").symlink_to(ROOT)
    prefix, root = shlex.quote(str(prefix)), shlex.quote(str(ROOT))
    return f"export AMENT_PREFIX_PATH={prefix}:$AMENT_PREFIX_PATH PYTHONPATH=$PYTHONPATH:{root}"


def send(publisher, frames, count, rate):
    """Each frame is stamped with the moment that it is published."""
    start = time.monotonic()
    for index in range(count):
        time.sleep(max(0, start + index / rate - time.monotonic()))
        stamp = STAMP.pack(*divmod(time.monotonic_ns(), 10**9))[4:]
        for message in frames[index % len(frames)]:
            publisher.publish(message[:4] + stamp + message[STAMP.size :])


def soak(options):
    frames, count = make_frames(options.form, options.objects), round(options.seconds * options.rate)
    result = Soak(sent=count * len(frames[0]))

    def listen(peer, topic, delays):
        def receive(data):
            seconds, nanoseconds = STAMP.unpack_from(data)
            delays.append(time.monotonic() - seconds - nanoseconds / 1e9)

        peer.node.create_subscription(PointCloud2, topic, receive, 256, raw=True)

    if not options.stock_dds:
        os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(ROOT / "config/fastdds.xml"))
    harness.init_on_loopback()
    arguments = {"python": sys.executable, "device": "cpu"}
    arguments |= dict(argument.split(":=", 1) for argument in options.launch_arguments)
    topic, qos = "sweep" if options.form == "sweep" else "crops", harness.BEST_EFFORT if options.best_effort else 256
    with (
        tempfile.TemporaryDirectory() as prefix,
        harness.Launch(register_checkout(Path(prefix)), **arguments) as launch,
        harness.Peer() as peer,
        ExitStack() as beside,
    ):
        listen(peer, "completed", result.delays)
        for name in CONSUMERS * options.consumers:
            listen(peer, name, result.heard.setdefault(name, []))
        peer.node.create_subscription(Detection3DArray, "objects", lambda _: None, 256, raw=True)
        sender = threading.Thread(target=send, args=(peer.publisher(topic, qos=qos), frames, count, options.rate))
        node = launch.node_process()
        if options.busy:
            loop = beside.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            beside.callback(loop.kill)
        sender.start()
        while sender.is_alive():
            peer.spin(1)
            result.memory.append(node.memory_info().rss / 1e6)
            asked = time.monotonic()
            peer.state()
            result.replies.append(time.monotonic() - asked)
        peer.spin(1)
        result.counts = peer.counts()
    return result


def main():
    result = soak(parse_arguments())
    print(f"sent {result.sent}, got back {len(result.delays)}; the node counts {result.counts}")
    timed = {"delay from publish to receipt": result.delays, "get_state round trip": result.replies}
    timed |= {f"delay of {len(delays)} on {topic}": delays or [np.nan] for topic, delays in result.heard.items()}
    for name, values in timed.items():
        median, p99, most = np.percentile(values, [50, 99, 100]) * 1000
        print(f"{name}: median {median:.1f} ms, p99 {p99:.1f} ms, max {most:.1f} ms")
    tenths = np.array_split(result.memory, 10)
    print("resident MB, by tenth of the run:", *(f"{part[-1]:.0f}" for part in tenths if len(part)))


if __name__ == "__main__":
    main()
