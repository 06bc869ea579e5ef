"""Boxes, poses and canonical crops, as seeded properties."""

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from spac_core.geometry.boxes import Box
from spac_core.geometry.canonical import CanonicalCrop, boxes_at, level_frame, poses_of, spread_indices
from spac_core.geometry.poses import into_pose, out_of_pose
from spac_core.geometry.rigid import into_frame, out_of_frame


@pytest.fixture(params=range(10))
def rng(request):
    return np.random.default_rng(request.param)


def test_a_box_moves_with_its_points(rng):
    box = Box.from_quaternion(rng.normal(size=3), rng.uniform(1, 4, 3), rng.normal(size=4))
    turn, shift, points = Rotation.from_quat(rng.normal(size=4)), rng.normal(size=3), rng.normal(size=(200, 3))
    moved = box.transformed(np.block([[turn.as_matrix(), shift[:, None]], [0, 0, 0, 1]]))
    np.testing.assert_array_equal(moved.contains(turn.apply(points) + shift), box.contains(points))
    np.testing.assert_allclose(Rotation.from_quat(box.orientation).apply(box.size / 2) + box.centre, box.corners()[7])


def test_a_box_must_be_finite():
    with pytest.raises(ValueError, match="centre must be finite"):
        Box.from_yaw((0, np.nan, 0), (1, 1, 1), 0)


def test_poses_agree_with_boxes(rng):
    pose, points = rng.normal(size=7), rng.normal(size=(9, 3))
    box = Box.from_yaw(pose[:3], pose[3:6], pose[6])
    batch = torch.tensor(points)[None], torch.tensor(pose)[None]
    np.testing.assert_allclose(into_pose(*batch)[0], box.to_local(points))
    np.testing.assert_allclose(out_of_pose(*batch)[0], box.from_local(points))


def test_a_view_depends_on_neither_frame_nor_order(rng):
    crop = rng.normal(size=(300, 3)) + rng.normal(0, 10, 3)
    turn, shift = Rotation.from_quat(rng.normal(size=4)), rng.normal(0, 1e6, 3)
    canonical = CanonicalCrop.of(crop, np.zeros(3), np.eye(3), 64)
    other = CanonicalCrop.of(
        rng.permutation(turn.apply(crop) + shift), shift, level_frame(3 * turn.apply([0, 0, 1])), 64
    )
    np.testing.assert_allclose(other.points, canonical.points, atol=1e-5)
    np.testing.assert_allclose(other.sensor, canonical.sensor, atol=1e-5)
    np.testing.assert_allclose(
        canonical.points @ canonical.rotation.T + canonical.origin, crop[canonical.indices], atol=1e-5
    )


def test_a_box_survives_the_view_frame(rng):
    canonical = CanonicalCrop.of(rng.normal(5, 1, (20, 3)), rng.normal(size=3), np.eye(3), 64)
    box = Box.from_yaw(rng.normal(size=3), rng.uniform(1, 4, 3), rng.uniform(-3, 3))
    np.testing.assert_allclose(
        boxes_at([canonical], poses_of([canonical], [box]))[0].corners(), box.corners(), atol=1e-9
    )
    assert canonical.distinct == 20


@pytest.mark.parametrize("total", [4097, 8192, 4096 * 64, 500_000])
def test_spread_indices_reach_every_row_and_column(total):
    indices = spread_indices(total, 4096)
    assert 0 <= indices.min() <= total / 4096
    assert total - 2 * total / 4096 <= indices.max() < total
    assert len(set(indices % 64)) == 64


def test_orientation_is_scipys_quaternion():
    turns = Rotation.concatenate([Rotation.random(200, 0), Rotation.create_group("O")])  # with every half turn
    for turn in turns:
        orientation = Box(np.zeros(3), np.ones(3), turn.as_matrix()).orientation
        assert np.linalg.norm(orientation) == pytest.approx(1)
        assert abs(orientation @ turn.as_quat()) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("shape", [(3,), (0, 3), (50, 3), (4, 5, 3)])
def test_frames_are_scipys_and_leave_their_input_alone(rng, shape):
    turn, origin, points = Rotation.from_quat(rng.normal(size=4)), rng.normal(0, 1e6, 3), rng.normal(size=shape)
    points.flags.writeable = False
    outside = out_of_frame(points, turn.as_matrix(), origin)
    np.testing.assert_allclose(outside - origin, turn.apply(points.reshape(-1, 3).copy()).reshape(shape), atol=1e-8)
    np.testing.assert_allclose(into_frame(outside, turn.as_matrix(), origin), points, atol=1e-8)
