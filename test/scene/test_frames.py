import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from spac_core.pipeline.tf_tree import MissingTransformError, find_fixed_pose, find_viewpoint


def pose(position=(0, 0, 0), rpy=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("xyz", rpy, degrees=True).as_matrix(), position
    return matrix


# Each frame's parent, and its pose in the world.
ROBOT = {
    "odom": ("map", pose((100, 0, 0))),
    "base_link": ("odom", pose((110, 5, 0), (0, 0, 90))),
    "velodyne_base_link": ("base_link", pose((110, 6, 1.9), (0, 30, 90))),
    "velodyne": ("velodyne_base_link", pose((110, 6, 2), (0, 30, 90))),
    "camera_optical_frame": ("base_link", pose((110, 7, 1), (-90, 0, 0))),
}


def viewpoint(frame, tree, **settings):
    poses = {parent: np.eye(4) for parent, _ in tree.values()} | {child: pose for child, (_, pose) in tree.items()}
    parents = {child: parent for child, (parent, _) in tree.items()}
    found = find_viewpoint(frame, lambda to, source: np.linalg.inv(poses[to]) @ poses[source], parents, **settings)
    return [*found.origin, *found.up]


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        ("map", [110, 6, 2, 0, 0, 1]),
        ("/odom", [10, 6, 2, 0, 0, 1]),
        ("base_link", [1, 0, 2, 0, 0, 1]),
        ("velodyne", [0, 0, 0, -0.5, 0, 0.75**0.5]),
        ("camera_optical_frame", [0, 0, 0, 0, -1, 0]),
        ("not_in_the_tree", [0, 0, 0, 0, 0, 1]),
    ],
)
def test_the_tree_gives_the_sensor_and_up(frame, expected):
    assert viewpoint(frame, ROBOT) == pytest.approx(expected)


@pytest.mark.parametrize(
    "frame", ["", "velodyne", "os_sensor", "base_link", "optical_rig/base_footprint", "mapper_lidar"]
)
def test_an_ordinary_frame_needs_no_tf(frame):
    assert viewpoint(frame, {}) == [0, 0, 0, 0, 0, 1]


def test_an_optical_frame_without_tf_has_y_down():
    assert viewpoint("camera_depth_optical_frame", {}) == [0, 0, 0, 0, -1, 0]


@pytest.mark.parametrize("frame", ["map", "/map", "odom", "robot1/odom", "World", "odom_lidar", "local_map"])
def test_a_world_frame_without_tf_is_refused_by_name(frame):
    with pytest.raises(MissingTransformError, match=f"'{frame.lstrip('/')}'.*sensor_frame"):
        viewpoint(frame, {})


def test_any_frame_above_the_robot_is_a_world_frame():
    assert viewpoint("slam_start", {"base_link": ("slam_start", pose((7, 8, 0)))}) == [7, 8, 0, 0, 0, 1]


def test_two_lidars_fall_back_to_the_robot_and_two_robots_are_refused():
    two_lidars = ROBOT | {"rear_lidar": ("base_link", pose((110, 3, 2)))}
    assert viewpoint("map", two_lidars)[:3] == pytest.approx([110, 5, 0])
    with pytest.raises(MissingTransformError, match="sensor_frame"):
        viewpoint("map", two_lidars | {"other/base_link": ("map", pose())})


def test_named_frames_win_and_a_missing_one_is_named():
    named = viewpoint("odom", ROBOT, sensor_frame="camera_optical_frame", up_frame="velodyne")
    assert named == pytest.approx([10, 7, 1, 0, 0.5, 0.75**0.5])
    assert viewpoint("map", {}, sensor_frame="map") == [0, 0, 0, 0, 0, 1]
    with pytest.raises(MissingTransformError, match="from 'typo' to 'map'"):
        viewpoint("map", ROBOT, sensor_frame="typo")


@pytest.mark.parametrize(("frame", "assumed"), [("velodyne", False), ("base_link", True), ("left_optical", True)])
def test_assumptions_name_their_frame(frame, assumed):
    assert (frame in find_viewpoint(frame, None, {}).assumption) == assumed


def test_a_loop_in_the_tree_ends():
    assert viewpoint("a", {"a": ("b", pose()), "b": ("a", pose())}) == [0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("ancestry", "fixed"),
    [
        ("velodyne base_link odom map", "odom"),
        ("r1/lidar r1/base_link r1/base_footprint r1/base_stabilized slam_start earth", "slam_start"),
        ("map earth", "map"),
        ("lidar mount base_link", None),
        ("lidar", None),
    ],
)
def test_objects_are_tracked_in_the_nearest_frame_that_the_robot_moves_in(ancestry, fixed):
    names = ancestry.split()
    found = find_fixed_pose(names[0], lambda to, _: pose((names.index(to), 0, 0)), dict(itertools.pairwise(names)))
    assert (None if found is None else names[int(found[0, 3])]) == fixed
