"""The pruned search for the nearest point, and the plain kernels that are exported."""

import naive
import numpy as np
import pytest
import torch

from spac_core.geometry.edges import angular_gaps, interface_on_edges
from spac_core.geometry.kernels.dispatch import plain_tensors
from spac_core.geometry.neighbours import nearest_neighbours, nearest_point
from spac_core.geometry.sampling import farthest_points

CLOUDS = {
    "lattice with repeats": lambda rng, count: rng.integers(6, size=(count, 3)),
    "one point": lambda rng, count: np.ones((count, 3)),
    "line": lambda rng, count: rng.integers(4000, size=(count, 1)) * [1, 0, 0],
    "far outlier": lambda rng, count: np.vstack([rng.integers(50, size=(count - 1, 3)), (1e12, 0, 0)]),
}


@pytest.mark.parametrize("count", [65, 1000, 70_000])
@pytest.mark.parametrize("kind", CLOUDS)
def test_the_nearest_point_is_the_first_of_equals(kind, count):
    rng = np.random.default_rng(count)
    points, queries = CLOUDS[kind](rng, count).astype(np.float32), rng.integers(-9, 60, (20, 3)).astype(np.float32)
    found = nearest_point(torch.tensor(queries)[None], torch.tensor(points)[None])[0]
    assert found.tolist() == naive.distances(queries, points).argmin(axis=1).tolist()


@pytest.mark.parametrize("distinct", [1, 7, 60, 200])
def test_plain_kernels_give_what_the_quick_ones_do(distinct):
    generator = torch.Generator().manual_seed(distinct)
    queries, points = torch.rand(2, 2, 200, 3, generator=generator)
    repeated = points[:, torch.arange(200) % distinct]

    def results():
        edges = (interface_on_edges(repeated, 24, across_rings=rings) for rings in (False, True))
        gaps = angular_gaps(repeated, torch.tensor([0.2, 0.3]))
        near = nearest_neighbours(queries, points, 5), nearest_point(queries, repeated)
        return farthest_points(repeated, 30), *near, *edges, gaps.where(gaps.abs() > 0.4, 0)

    with plain_tensors():
        plain = results()
    torch.testing.assert_close(plain, results(), atol=1e-4, rtol=0)
