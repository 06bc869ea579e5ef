import numpy as np
import pytest

from spac_core.geometry.boxes import yaw_rotation
from spac_core.io.bag import BagReader, BagWriter
from spac_core.io.transforms import TransformBuffer

SECOND = 10**9


def pose(x, y, yaw):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:2, 3] = yaw_rotation(yaw), (x, y)
    return matrix


@pytest.fixture
def tf(tmp_path):
    with BagWriter(tmp_path / "bag", "test") as writer:
        writer.write_transforms("/tf_static", 0, [("base", "/lidar", pose(1, 0, 0)), ("base", "camera", pose(0, 2, 1))])
        for second, yaw in ((1, 3.0), (2, -3.0)):
            writer.write_transforms("/tf", second * SECOND, [("odom", "base", pose(10 * second, 0, yaw))])
    buffer = TransformBuffer()
    with BagReader(tmp_path / "bag") as bag:
        for topic, _, message in bag.messages(bag.topics):
            buffer.add(message, static=topic == "/tf_static")
    return buffer


def test_poses_are_interpolated_the_short_way_round(tf):
    np.testing.assert_allclose(tf.matrix("odom", "lidar", 3 * SECOND // 2), pose(14, 0, np.pi), atol=1e-9)


def test_static_branches_need_no_moving_pose(tf):
    np.testing.assert_allclose(tf.matrix("lidar", "camera", 99 * SECOND), pose(-1, 2, 1), atol=1e-9)


def test_nothing_is_made_up(tf):
    with pytest.raises(LookupError, match="no pose of 'base'"):
        tf.matrix("odom", "lidar", 3 * SECOND)
    with pytest.raises(LookupError, match="do not connect"):
        tf.matrix("map", "lidar", SECOND)


def test_stamps_that_jump_on_one_frame_cost_no_other(tf, tmp_path):
    with BagWriter(tmp_path / "wheel", "test") as writer:
        for second in (500, 1, 501, 2):
            writer.write_transforms("/tf", second * SECOND, [("base", "wheel", pose(0, 0, second))])
    with BagReader(tmp_path / "wheel") as bag:
        for _, _, message in sorted(bag.messages(["/tf"]), key=lambda record: record[1] // SECOND % 500):
            tf.add(message, static=False)
    np.testing.assert_allclose(tf.matrix("odom", "base", SECOND), pose(10, 0, 3), atol=1e-9)
