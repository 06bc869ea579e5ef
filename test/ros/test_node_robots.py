"""The node on robots whose tf, clocks and stamps are not by the book."""

import time

import numpy as np
import pytest
from harness import LATCHED, Peer, cloud, detections, header, transforms, xyz
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from spac_core import Box


def shift(x, y=0.0):
    matrix = np.eye(4)
    matrix[:2, 3] = x, y
    return matrix


@pytest.fixture
def ask(peer):
    """Sends a crop, and gives its object."""
    assert peer.set(tracking=True).successful
    crops, objects = peer.publisher("crops"), peer.listen("objects", Detection3DArray)

    def send(points, head):
        crops.publish(cloud(points, head))
        return peer.wait(lambda: objects).pop().detections[0]

    return send


def test_ids_survive_odometry_that_comes_too_late(peer, ask, cars):
    assert peer.set(tf_timeout=0.3).successful
    tf, ids = peer.publisher("/tf", TFMessage), set()
    for step in range(5):
        head = header("gap/base_link", 200 + step / 10)
        if step != 3:
            tf.publish(transforms(head.stamp, ("gap/odom", "gap/base_link", shift(500 + step))))
            peer.settle()
        ids.add(ask(cars[0] - (step, 0, 0), head).id)
    assert len(ids) == 1


def test_stamps_that_alternate_on_a_wheel_cost_no_cloud(peer, ask, cars):
    assert peer.set(tf_timeout=10.0).successful
    tf, head = peer.publisher("/tf", TFMessage), header("wheels/odom", 300)
    tf.publish(transforms(head.stamp, ("wheels/odom", "wheels/base_link", shift(40))))
    for seconds in (900, 5, 901, 6):
        tf.publish(transforms(header(seconds=seconds).stamp, ("wheels/base_link", "wheels/left", shift(1))))
    peer.settle()
    assert ask(cars[0] + (40, 0, 0), head).results[0].hypothesis.class_id == "vehicle"


def test_a_slam_frame_is_known_by_what_moves_in_it(peer, ask, cars, completer):
    head = header("lio/camera_init", 400)
    peer.publisher("/tf", TFMessage).publish(transforms(head.stamp, ("lio/camera_init", "lio/body", shift(900, 50))))
    peer.settle()
    found, (expected,) = ask(cars[0] + (900, 50, 0), head).bbox.center.position, completer.complete(cars[:1])
    assert (found.x - 900, found.y - 50) == pytest.approx(expected.box.centre[:2], abs=0.02)


def test_two_sensors_never_share_an_id_and_stuck_stamps_keep_theirs(peer, ask, cars):
    ids = {"front": set(), "rear": set()}
    for _ in range(3):
        for name, seen in ids.items():
            seen.add(ask(cars[0], header(name, 0)).id)
        peer.spin(0.06)
    assert len(ids["front"]) == len(ids["rear"]) == 1
    assert ids["front"] != ids["rear"]


def test_odometry_on_another_clock_is_not_waited_for_and_both_are_named(peer, ask, cars):
    assert peer.set(tf_timeout=10.0).successful
    stamp = header(seconds=1_700_000_000).stamp
    peer.publisher("/tf", TFMessage).publish(transforms(stamp, ("clock/odom", "clock/base_link", shift(1))))
    peer.settle()
    start = time.monotonic()
    ask(cars[0], header("clock/base_link", 812))
    assert time.monotonic() - start < 10  # the timeout itself
    peer.status("stamped 812.0 s and tf 1700000000.0 s")


def test_tf_is_heard_in_the_inputs_namespace_and_silence_is_an_error(launch, cars):
    with launch(namespace="husky", crops="/a200/sensors/points"), Peer("husky") as peer:
        crops, completed, head = peer.publisher("/a200/sensors/points"), peer.listen("completed"), header("odom")
        assert (status := peer.status("no input")).level == status.ERROR

        def is_refusing():
            crops.publish(cloud(cars[0], head))
            return "every cloud is refused" in peer.status().message

        peer.wait(is_refusing)
        assert peer.status().level == status.ERROR
        mount = transforms(head.stamp, ("base_link", "lidar3d", shift(1)))
        peer.publisher("/a200/tf_static", TFMessage, LATCHED).publish(mount)
        peer.publisher("/a200/tf", TFMessage).publish(transforms(head.stamp, ("odom", "base_link", shift(699))))
        peer.settle()
        crops.publish(cloud(cars[0] + (700, 0, 0), head))
        assert len(xyz(peer.wait(lambda: completed)[-1])) == len(cars[0]) + 2048


def test_hundreds_of_detections_come_back_with_one_set_of_class_names(peer, street):
    assert peer.set(detections_timeout=10.0, time_budget=0.0).successful
    places = np.random.default_rng(0).uniform((-40, -10, -1), (40, 10, -1), (500, 3))
    boxes = {"seen": street.clearest} | {str(n): Box(at, street.clearest.size) for n, at in enumerate(places)}
    head, objects, sweep = header(), peer.listen("objects", Detection3DArray), peer.publisher("sweep")
    peer.publisher("detections", Detection3DArray).publish(detections(boxes, head))
    peer.settle()
    sweep.publish(cloud(street.sweep, head))
    classes = [item.results[0].hypothesis.class_id for item in peer.wait(lambda: objects)[0].detections]
    assert len(classes) == 501
    assert "car" not in classes
