import numpy as np
import pytest
from scipy.spatial import ConvexHull

from spac_core import Box
from spac_core.geometry.boxes import yaw_rotation
from spac_core.geometry.overlap import box_iou, levelling, tight_box


def random_box(rng):
    return Box.from_yaw(rng.normal(0, 0.7, 3), rng.uniform(1, 5, 3), rng.uniform(-4, 4))


@pytest.mark.parametrize("seed", range(20))
def test_iou_matches_counting_points(seed):
    rng = np.random.default_rng(seed)
    a, b = random_box(rng), random_box(rng)
    shared = b.contains(a.from_local(rng.uniform(-0.5, 0.5, (100_000, 3)) * a.size)).mean() * a.size.prod()
    assert box_iou(a, b) == pytest.approx(shared / (a.size.prod() + b.size.prod() - shared), abs=0.006)
    assert box_iou(a, b) == pytest.approx(box_iou(b, a))
    assert box_iou(a, a) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(10))
def test_no_heading_gives_a_tighter_box(seed):
    points = np.random.default_rng(seed).normal(size=(30, 3)) * (3, 1, 1) @ yaw_rotation(seed)
    box = tight_box(points)
    searched = min(np.ptp(points @ yaw_rotation(yaw), axis=0).prod() for yaw in np.linspace(0, np.pi / 2, 500))
    assert box.contains(points, 1e-9).all()
    assert box.size.prod() <= searched + 1e-9
    assert box.size[0] >= box.size[1]


@pytest.mark.parametrize("points", [[(1, 2, 3)], [(1, 2, 3)] * 5, [(0, 0, 0), (3, 4, 1), (6, 8, 0)]])
def test_flat_sets_have_a_box_with_no_volume(points):
    box = tight_box(np.array(points, float))
    assert box.contains(np.array(points), 1e-9).all()
    assert box_iou(box, box) == 0


@pytest.mark.parametrize("up", [(0, 0, 1), (0, -2, 0), (1, 0, 0), (0.3, 0.2, -0.9)])
def test_levelling_is_rigid_and_turns_up_to_z(up):
    origin = np.array([5.0, 6, 7])
    transform = levelling(origin, np.array(up, float))
    np.testing.assert_allclose(transform @ [*(origin + up), 1], (0, 0, np.linalg.norm(up), 1), atol=1e-12)
    assert np.linalg.det(transform) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(10))
def test_repeated_points_on_a_grid_give_the_box_of_qhulls_corners(seed):
    points = np.random.default_rng(seed).integers(4, size=(200, 3)) * 0.1 @ yaw_rotation(seed) + (456000, 5428000, 0)
    corners = points[ConvexHull(points[:, :2] - points[0, :2]).vertices]
    assert tight_box(points).size[:2] == pytest.approx(tight_box(corners).size[:2], abs=1e-6)
