import numpy as np
import pytest
from harness import LATCHED, cloud, header, transforms, xyz
from rosgraph_msgs.msg import Clock
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray


def pose(position, rpy=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("xyz", rpy, degrees=True).as_matrix(), position
    return matrix


def moved(points, matrix):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def assert_same_object(answer, expected):
    for one, other in ((answer, expected), (expected, answer)):
        assert KDTree(one).query(other)[0].max() < 0.05


SENSOR = pose((1, 0, 1.8))
# Each frame's parent and its pose in that parent. The crops are in SENSOR's axes.
ROBOT = {
    "odom": ("map", pose((412_000, 5_316_000, 30), (0, 0, 40))),
    "base_link": ("odom", pose((25, -7, 0), (0, 0, 115))),
    "lidar": ("base_link", SENSOR @ pose((0, 0, 0), (10, 35, 20))),
    "camera_optical_frame": ("base_link", SENSOR @ pose((0, 0, 0), (-100, 0, -90))),
}


def in_map(frame):
    return np.eye(4) if frame == "map" else in_map(ROBOT[frame][0]) @ ROBOT[frame][1]


@pytest.mark.parametrize("frame", ["map", *ROBOT])
def test_the_same_car_comes_back_in_every_frame_with_defaults(peer, cars, completer, frame):
    assert peer.set(tf_timeout=10.0).successful
    links = [(f"{frame}/{parent}", f"{frame}/{child}", matrix) for child, (parent, matrix) in ROBOT.items()]
    head, later = header(f"{frame}/{frame}"), header()
    peer.publisher("/tf_static", TFMessage, LATCHED).publish(transforms(head.stamp, *links[2:]))
    tf = peer.publisher("/tf", TFMessage)
    tf.publish(transforms(head.stamp, *links[:2]))
    tf.publish(transforms(later.stamp, (*links[1][:2], pose((-50, 0, 0)))))  # the robot has since moved on

    into_frame, completed = np.linalg.inv(in_map(frame)) @ in_map("base_link") @ SENSOR, peer.listen("completed")
    peer.publisher("crops").publish(cloud(moved(cars[0], into_frame), head))
    assert peer.wait(lambda: completed)[0].header == head
    assert_same_object(moved(xyz(completed[0]), np.linalg.inv(into_frame)), completer.complete(cars[:1])[0].points)


def test_an_optical_frame_without_tf_is_taken_to_be_level_and_the_log_says_so(peer, node, cars, completer):
    completed, optical = peer.listen("completed"), pose((0, 0, 0), (-90, 0, -90))
    peer.publisher("crops").publish(cloud(moved(cars[0], optical.T), header("lone_optical_frame")))
    peer.wait(lambda: completed)
    assert_same_object(moved(xyz(completed[0]), optical), completer.complete(cars[:1])[0].points)
    peer.wait(lambda: "'lone_optical_frame' is taken to be a level camera" in node.log())


@pytest.mark.parametrize("use_sim_time", [False, True])
def test_late_transforms_are_waited_for_even_after_time_loops_back(peer, cars, completer, use_sim_time):
    sensor = f"looping_{use_sim_time}"
    assert peer.set(tf_timeout=10.0, sensor_frame=sensor, use_sim_time=use_sim_time).successful
    crops, tf, completed = peer.publisher("crops"), peer.publisher("/tf", TFMessage), peer.listen("completed")
    clock = peer.publisher("/clock", Clock, wait=use_sim_time)
    for seconds, where in ((500, pose((300, 40, 2))), (20, pose((-80, 9, 2)))):
        head = header("world", seconds)
        clock.publish(Clock(clock=head.stamp))
        crops.publish(cloud(moved(cars[0], where), head))
        peer.spin(0.1)
        tf.publish(transforms(head.stamp, ("world", sensor, where)))
        answer = peer.wait(lambda: completed).pop()
        assert_same_object(xyz(answer), moved(completer.complete(cars[:1])[0].points, where))
    assert peer.status()
    assert peer.set(use_sim_time=False).successful


def test_odometry_keeps_a_track_through_a_sharp_turn_and_a_looping_bag_starts_afresh(peer, cars, completer):
    assert peer.set(tracking=True, tf_timeout=10.0).successful
    crops, tf = peer.publisher("crops"), peer.publisher("/tf", TFMessage)
    completed, objects = peer.listen("completed"), peer.listen("objects", Detection3DArray)

    def answer(seconds, yaw):
        head, turned = header("turning/base_link", seconds), pose((0, 0, 0), (0, 0, yaw))
        tf.publish(transforms(head.stamp, ("turning/odom", "turning/base_link", turned)))
        peer.settle()
        crops.publish(cloud(moved(cars[0], turned.T), head))
        peer.wait(lambda: completed and objects)
        return objects.pop().detections[0].id, xyz(completed.pop())

    (first, alone), (second, _), (looped, afresh) = answer(50, 0), answer(50.1, 120), answer(10, 0)
    assert first == second != looped
    np.testing.assert_array_equal(afresh, alone)

    assert peer.set(tf_timeout=0.0).successful
    crops.publish(cloud(cars[0], header("turning/base_link", 11)))
    assert "'turning/odom'" in peer.status("no odometry").message
    assert peer.wait(lambda: completed)[0].width == len(cars[0]) + 2048
