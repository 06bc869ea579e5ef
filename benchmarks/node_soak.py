"""Loads the launched node over DDS on loopback, and prints delay, losses and memory.

Run it with ROS 2 sourced and the package installed where ROS finds it (docs/node.md has the commands).
"""

import argparse
import os
import struct
import sys
import threading
import time
from pathlib import Path

import numpy as np
from rclpy.serialization import serialize_message
from sensor_msgs.msg import PointCloud2
from vision_msgs.msg import Detection3DArray

sys.path.insert(0, str(Path(__file__).parents[1] / "test/ros"))
import harness

STAMP = struct.Struct("<4xiI")  # a message with a header starts with its stamp


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--rate", type=float, default=10, help="frames a second")
    parser.add_argument("--objects", type=int, default=16, help="in a frame of crops")
    parser.add_argument(
        "--form", choices=["crops", "burst", "sweep"], default="crops", help="burst: one object a message"
    )
    parser.add_argument("--best-effort", action="store_true", help="publish as most drivers do")
    parser.add_argument("launch_arguments", nargs="*", metavar="NAME:=VALUE")
    return parser.parse_args()


def make_frames(form, objects):
    """Twenty different frames from KITTI, each a list of serialised messages."""
    data = Path(os.environ["SPAC_DATA"])
    if form == "sweep":
        sweeps = (np.fromfile(path, np.float32).reshape(-1, 4) for path in sorted(data.glob("kitti_raw/**/*.bin"))[:20])
        frames = [[harness.cloud(sweep[:, :3], intensity=sweep[:, 3])] for sweep in sweeps]
    else:
        kitti, rng = np.load(data / "crops/kitti.npz"), np.random.default_rng(0)
        crops = np.split(kitti["points"], kitti["points_offsets"][1:-1])
        vehicles = np.flatnonzero(kitti["label"] == "vehicle")
        chosen = [[crops[index] for index in rng.choice(vehicles, objects)] for _ in range(20)]
        frames = [[harness.crops_cloud(each)] if form == "crops" else list(map(harness.cloud, each)) for each in chosen]
    return [[serialize_message(message) for message in frame] for frame in frames]


def send(publisher, frames, count, rate):
    """Each frame is stamped with the moment that it is published."""
    start = time.monotonic()
    for index in range(count):
        time.sleep(max(0, start + index / rate - time.monotonic()))
        stamp = STAMP.pack(*divmod(time.monotonic_ns(), 10**9))[4:]
        for message in frames[index % len(frames)]:
            publisher.publish(message[:4] + stamp + message[STAMP.size :])


def main():
    options = parse_arguments()
    frames, count = make_frames(options.form, options.objects), round(options.seconds * options.rate)
    delays, memory, replies = [], [], []

    def receive(data):
        seconds, nanoseconds = STAMP.unpack_from(data)
        delays.append(time.monotonic() - seconds - nanoseconds / 1e9)

    harness.init_on_loopback()
    arguments = dict(argument.split(":=", 1) for argument in options.launch_arguments)
    with harness.Launch("", **arguments) as launch, harness.Peer() as peer:
        peer.node.create_subscription(PointCloud2, "completed", receive, 256, raw=True)
        peer.node.create_subscription(Detection3DArray, "objects", lambda _: None, 256, raw=True)
        topic, qos = (
            "sweep" if options.form == "sweep" else "crops",
            harness.BEST_EFFORT if options.best_effort else 256,
        )
        sender = threading.Thread(target=send, args=(peer.publisher(topic, qos=qos), frames, count, options.rate))
        sender.start()
        while sender.is_alive():
            peer.spin(1)
            memory.append(launch.node_process().memory_info().rss / 2**20)
            asked = time.monotonic()
            peer.state()
            replies.append(time.monotonic() - asked)
        peer.spin(1)
        counts = peer.counts()

    print(f"sent {count * len(frames[0])}, got back {len(delays)}; the node counts {counts}")
    for name, values in (("delay from publish to receipt", delays), ("get_state round trip", replies)):
        median, p99, most = np.percentile(values, [50, 99, 100]) * 1000
        print(f"{name}: median {median:.1f} ms, p99 {p99:.1f} ms, max {most:.1f} ms")
    print("resident MB, by tenth of the run:", *(f"{part[-1]:.0f}" for part in np.array_split(memory, 10) if len(part)))


if __name__ == "__main__":
    main()
