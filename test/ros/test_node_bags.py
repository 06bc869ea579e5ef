from dataclasses import replace

import numpy as np
import pytest
from harness import TIMEOUT, Peer, xyz
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2
from sensor_msgs_py.point_cloud2 import read_points
from vision_msgs.msg import Detection3DArray

from spac_core.io.bag import BagReader, BagWriter, make, make_header
from spac_core.io.bag.drive import write_drive_bag
from spac_core.io.bag.topics import choose_topics
from spac_core.io.cloud import Cloud
from spac_core.io.pointcloud2 import encode
from spac_core.replay.replayer import Replay
from spac_core.simulate.drive import simulate_drive


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    """A short drive with every topic, and the same with sweeps as its only clouds."""
    folder, frames = tmp_path_factory.mktemp("bags"), list(simulate_drive(frames=3))
    write_drive_bag(frames, folder / "full drive", "test")
    write_drive_bag([replace(frame, crops=None, truth=None) for frame in frames], folder / "sweeps", "test")
    return folder


@pytest.mark.parametrize(
    ("name", "topics"),
    [("full drive", {"crops": "/crops"}), ("full drive", {"sweep": "/sweep", "detections": "/labels"}), ("sweeps", {})],
    ids=["crops", "detections", "bare sweeps"],
)
def test_the_live_node_gives_the_clouds_that_replay_gives(launch, completer, bags, tmp_path, name, topics):
    with BagReader(bags / name) as bag:
        Replay(bag, choose_topics(bag, **topics), completer).run(tmp_path)
    with BagReader(tmp_path / "completed") as bag:
        replayed = [deserialize_message(data, PointCloud2) for *_, data in bag.serialised(["/spac/completed"])]

    # The bag starts once the node is active, and discovery may take longer than loading the model does.
    playing = launch(namespace="played", bag=bags / name, detections_timeout=10, autostart="false", **topics)
    with playing as node, Peer("played") as peer:
        assert peer.transition("configure")
        live = peer.listen("completed")
        assert peer.transition("activate")
        peer.wait(lambda: len(live) == 3 and "the bag has ended" in node.log())
    for one, other in zip(live, replayed, strict=True):
        assert (one.header, one.fields) == (other.header, other.fields)
        assert not read_points(one)["observed"].all()
        assert np.array_equal(read_points(one)["instance"], read_points(other)["instance"])
        np.testing.assert_allclose(xyz(one), xyz(other), atol=2e-3)


def test_a_bag_with_several_cloud_topics_lists_the_arguments_to_add(launch, bags):
    with launch(namespace="undecided", bag=bags / "full drive", autostart="false") as node:
        assert node.process.wait(TIMEOUT) != 0
    assert all(text in node.log() for text in ("crops:=/crops", "sweep:=/sweep"))


def test_the_launch_ends_if_there_is_no_such_bag(launch):
    with launch(namespace="absent", bag="/no/such/bag") as node:
        assert node.process.wait(TIMEOUT) != 0
    assert "/no/such/bag does not exist" in node.log()


def test_a_late_subscriber_hears_the_first_frame_of_a_bag_with_namespaced_tf(launch, cars, tmp_path):
    pose = np.eye(4)
    pose[0, 3] = 700
    with BagWriter(tmp_path / "bag", "test") as bag:
        bag.write_transforms("/robot/tf", 10**9, [("odom", "base_link", pose)])
        bag.write("/robot/points", 10**9, encode(Cloud(cars[0] + (700, 0, 0)), make_header(10**9, "odom"), make))
    with launch(namespace="late", bag=tmp_path / "bag", tf_timeout=10) as node, Peer("late") as peer:
        peer.wait(lambda: "for a subscriber" in node.log())
        peer.spin(1.5)
        completed = peer.listen("completed")
        assert peer.wait(lambda: completed)[0].width == len(cars[0]) + 2048


def test_the_demo_shows_vehicles(launch):
    with launch(namespace="demo", demo="true", rviz="false") as node, Peer("demo") as peer:
        objects = peer.listen("objects", Detection3DArray)
        classes = [item.results[0].hypothesis.class_id for item in peer.wait(lambda: objects)[0].detections]
    assert classes.count("vehicle") >= 3
    assert node.log().count("process has finished cleanly") == 2
