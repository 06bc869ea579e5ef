import numpy as np
import pytest

from spac_core.segmentation.ground import CLEARANCE, Ground


@pytest.mark.parametrize("seed", range(8))
def test_the_ground_holds_over_crests_ditches_and_reflections(seed):
    rng = np.random.default_rng(seed)
    bearing, reach = rng.uniform(0, 2 * np.pi, 60_000), 3 * 14 ** rng.random(60_000)
    x, y = reach * np.cos(bearing), reach * np.sin(bearing)
    before, after = rng.uniform(-0.2, 0.2, 2)
    after = np.clip(after, before - 0.2, before + 0.2)
    road = before * np.minimum(x, 6) + after * np.maximum(x - 6, 0) + 0.3 * np.sin(y / 8) - rng.uniform(0.3, 8)
    heights = np.where((np.abs(x - 12) < 2.2) & (np.abs(y) < 1), rng.uniform(0.4, 1.5, len(x)), 0)
    heights[np.abs(y - 4) < 0.6] = -0.8
    heights[(np.hypot(x + 5, y + 3) < 1.5) & (rng.random(len(x)) < 0.3)] = -1.2
    points = np.column_stack([x, y, road + heights + rng.normal(0, 0.02, len(x))]).astype(np.float32)
    found = points[:, 2] - Ground.fit(points).level(points)
    assert np.mean(found[heights <= 0] <= CLEARANCE) > 0.95
    assert np.mean(found[heights > 0] > CLEARANCE) > 0.99


def test_the_order_of_the_points_does_not_matter():
    points = np.random.default_rng(0).normal(0, (15, 15, 0.3), (20_000, 3)).astype(np.float32)
    np.testing.assert_array_equal(Ground.fit(points).nodes, Ground.fit(points[::-1].copy()).nodes)


def test_normals_are_those_of_a_plane():
    points = np.random.default_rng(0).uniform(-30, 30, (20_000, 3)).astype(np.float32)
    points[:, 2] = points[:, :2] @ (0.1, -0.05) - 2
    (normal,) = Ground.fit(points).normals(np.array([[5.0, 9.0]]), 4.0)
    np.testing.assert_allclose(normal / normal[2], (-0.1, 0.05, 1), atol=1e-3)
