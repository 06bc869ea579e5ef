import numpy as np
import pytest
from scipy.spatial import KDTree

from spac_core.geometry.nearest import distances


@pytest.mark.parametrize(("queries", "points"), [(0, 5), (1, 1), (128, 2048), (700, 300)])
def test_distances_on_a_map_match_a_kd_tree(queries, points):
    rng = np.random.default_rng(0)
    asked, cloud = (rng.normal((456000, 5428000, 100), 2, (count, 3)) for count in (queries, points))
    np.testing.assert_allclose(distances(asked, cloud), KDTree(cloud).query(asked)[0], atol=1e-5)
