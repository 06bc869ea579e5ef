import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from spac_core.io.bag import make, make_header
from spac_core.io.detections import encode_vector
from spac_core.io.transforms import TransformBuffer
from spac_core.pipeline.locating import Location
from spac_core.pipeline.messages import Timekeeper
from spac_core.pipeline.settings import PipelineSettings
from spac_core.pipeline.tf_tree import MissingTransformError, TfTree

SECOND = 10**9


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


def locate(frame, tree, moving=("odom", "base_link", "other/base_link"), seconds=100, **settings):
    """tf is stamped 100 s."""
    poses = {parent: np.eye(4) for parent, _ in tree.values()} | {child: pose for child, (_, pose) in tree.items()}
    tf = TransformBuffer()
    for child, (parent, _) in tree.items():
        relative = np.linalg.inv(poses[parent]) @ poses[child]
        transform = make(
            "geometry_msgs/msg/Transform",
            translation=encode_vector("Vector3", relative[:3, 3], make),
            rotation=encode_vector("Quaternion", Rotation.from_matrix(relative[:3, :3]).as_quat(), make),
        )
        header = make_header(100 * SECOND, parent)
        stamped = make("geometry_msgs/msg/TransformStamped", header=header, child_frame_id=child, transform=transform)
        tf.add(make("tf2_msgs/msg/TFMessage", transforms=[stamped]), static=child not in moving)
    return Location(make_header(round(seconds * SECOND), frame), tf, PipelineSettings(**settings))


@pytest.mark.parametrize("frame", ["velodyne", "odom", "base_link"])
def test_the_body_box_is_in_base_link_whatever_frame_the_cloud_is_in(frame):
    body = locate(frame, ROBOT, body_box=[-1.0, -1.0, 0.0, 3.0, 1.0, 2.0]).scope.body
    np.testing.assert_allclose(body.transformed(ROBOT[frame][1]).centre, (110, 6, 1), atol=1e-9)
    assert "body_box" in locate("velodyne", {}, body_box=[0.0, 0.0, 0.0, 1.0, 1.0, 1.0]).assumption


def test_the_sensors_vectors_have_the_layout_that_kernels_are_warmed_for():
    found = locate("odom", ROBOT)
    assert found.origin.flags.c_contiguous
    assert found.up.flags.c_contiguous


def viewpoint(frame, tree, **options):
    found = locate(frame, tree, **options)
    return pytest.approx([*found.origin, *found.up], abs=1e-9)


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
    assert viewpoint(frame, ROBOT) == expected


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
    assert viewpoint("map", two_lidars) == [110, 5, 0, 0, 0, 1]
    with pytest.raises(MissingTransformError, match="sensor_frame"):
        viewpoint("map", two_lidars | {"other/base_link": ("map", pose())})


def test_named_frames_win_and_a_missing_one_is_named():
    named = viewpoint("odom", ROBOT, sensor_frame="camera_optical_frame", up_frame="velodyne")
    assert named == [10, 7, 1, 0, 0.5, 0.75**0.5]
    assert viewpoint("map", {}, sensor_frame="map") == [0, 0, 0, 0, 0, 1]
    with pytest.raises(MissingTransformError, match="from 'typo' to 'map'"):
        viewpoint("map", ROBOT, sensor_frame="typo")


@pytest.mark.parametrize(("frame", "assumed"), [("velodyne", False), ("base_link", True), ("left_optical", True)])
def test_assumptions_name_their_frame(frame, assumed):
    assert (frame in locate(frame, {}).assumption) == assumed


def test_a_loop_in_the_tree_ends():
    assert viewpoint("a", {"a": ("b", pose()), "b": ("a", pose())}) == [0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("ancestry", "fixed"),
    [
        ("velodyne base_link* odom* map", "odom"),
        ("r1/lidar r1/base_link* r1/base_footprint r1/base_stabilized* slam_start earth", "slam_start"),
        ("map earth", "map"),
        ("lidar mount* base_link", None),
        ("lidar", None),
        ("body* camera_init", "camera_init"),
        ("livox_frame gimbal* chassis* start", "start"),
        ("os_sensor* odom_lidar", "odom_lidar"),
    ],
)
def test_objects_are_tracked_in_the_nearest_frame_that_the_robot_moves_in(ancestry, fixed):
    """A star marks a frame that moves in the next."""
    names, moving = ancestry.replace("*", "").split(), [name[:-1] for name in ancestry.split() if "*" in name]
    assert TfTree(dict(itertools.pairwise(names)), moving).fixed_frame(names[0]) == fixed


def test_a_frame_that_one_body_moves_in_is_no_sensor_whatever_its_name():
    tree = {"body": ("camera_init", pose((40, -9, 1)))}
    assert viewpoint("camera_init", tree, moving=["body"]) == [40, -9, 1, 0, 0, 1]
    np.testing.assert_allclose(locate("body", tree, ["body"]).pose, pose((40, -9, 1)))


def test_odometry_that_hangs_from_the_robot_is_no_lidar():
    tree = {"odom_lidar": ("base_link", pose((-30, 0, 0))), "velodyne": ("base_link", pose((1, 0, 2)))}
    assert viewpoint("base_link", tree, moving=["odom_lidar"]) == [1, 0, 2, 0, 0, 1]
    assert viewpoint("odom_lidar", tree, moving=["odom_lidar"]) == [31, 0, 2, 0, 0, 1]
    np.testing.assert_allclose(locate("velodyne", tree, ["odom_lidar"]).pose, pose((31, 0, 2)))


def test_wheels_do_not_make_a_chassis_a_fixed_frame():
    tree = {name: ("chassis", pose((1, 1, 0))) for name in ("left_wheel", "right_wheel")}
    assert viewpoint("chassis", tree, moving=list(tree)) == [0, 0, 0, 0, 0, 1]


def test_the_frame_to_track_in_can_be_named():
    assert locate("base_link", ROBOT).pose[:3, 3] == pytest.approx([10, 5, 0])
    assert locate("base_link", ROBOT, tracking_frame="map").pose[:3, 3] == pytest.approx([110, 5, 0])


def test_odometry_is_waited_for_unless_its_clock_is_another():
    late, foreign = locate("velodyne", ROBOT, seconds=100.1), locate("velodyne", ROBOT, seconds=4321)
    assert (late.pose, late.odometry_may_come, foreign.pose, foreign.odometry_may_come) == (None, True, None, False)
    assert "stamped 4321.0 s and tf 100.0 s" in foreign.no_odometry


@pytest.mark.parametrize(
    ("is_sweep", "arrivals", "told"),
    [(False, [0, 0.01, 0.02], [0, 0, 0]), (False, [0, 0.1, 0.2], [0, 0.1, 0.2]), (True, [0, 0.02], [0, 0.02])],
)
def test_a_stuck_stamp_gives_way_to_the_time_of_arrival(is_sweep, arrivals, told):
    keeper, location = Timekeeper(), locate("lidar", {}, seconds=0)
    stamps = [keeper.context(location, is_sweep, (50 + at, 50 + at), PipelineSettings()).stamp for at in arrivals]
    assert stamps == pytest.approx(told)
