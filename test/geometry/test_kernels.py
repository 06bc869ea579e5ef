"""Each kernel against its naive twin, on every device."""

import naive
import numpy as np
import pytest
import torch

from spac_core.geometry.chamfer import chamfer_l1, chamfer_l2
from spac_core.geometry.edges import angular_gaps, neighbourhood_radius
from spac_core.geometry.neighbours import nearest_neighbours, nearest_point
from spac_core.geometry.sampling import farthest_points, take

SIZES = [1, 2, 7, 64, 257, 1100]


def clouds(count, seed=0, batch=3):
    return np.random.default_rng([seed, count]).normal(size=(batch, count, 3)).astype(np.float32)


def on(device, *arrays):
    return [torch.from_numpy(array).to(device) for array in arrays]


@pytest.mark.parametrize("count", SIZES)
def test_farthest_points(device, count):
    points, wanted = clouds(count), min(count, 50)
    assert farthest_points(*on(device, points), wanted).tolist() == [naive.farthest(cloud, wanted) for cloud in points]


def test_farthest_points_repeat_once_the_distinct_ones_run_out(device):
    points = np.array([[[0, 0, 0], [0, 0, 0], [1, 0, 0], [5, 0, 0], [1, 0, 0]]], dtype=np.float32)
    assert farthest_points(*on(device, points), 7).tolist() == [[0, 3, 2, 0, 3, 2, 0]]


@pytest.mark.parametrize("count", SIZES)
def test_nearest_neighbours(device, count):
    queries, points, wanted = clouds(37, seed=1), clouds(count), min(count, 16)
    expected = [
        naive.distances(*pair).argsort(axis=1)[:, :wanted].tolist() for pair in zip(queries, points, strict=True)
    ]
    assert nearest_neighbours(*on(device, queries, points), wanted).tolist() == expected


def test_tied_neighbours_come_in_index_order(device):
    points = torch.zeros(1, 9, 3, device=device)
    assert nearest_neighbours(points[:, :1], points, 4).tolist() == [[[0, 1, 2, 3]]]


def test_more_neighbours_than_points_is_refused():
    with pytest.raises(ValueError, match="5 neighbours among 4"):
        nearest_neighbours(torch.zeros(1, 1, 3), torch.zeros(1, 4, 3), 5)


@pytest.mark.parametrize("count", [*SIZES, 20_000])
def test_nearest_point(device, count):
    queries, points = clouds(300, seed=1), clouds(count)
    expected = [naive.distances(*pair).argmin(axis=1).tolist() for pair in zip(queries, points, strict=True)]
    assert nearest_point(*on(device, queries, points)).tolist() == expected


def test_indices_stay_in_range_on_nan(device):
    points = torch.full((2, 21, 3), torch.nan, device=device)
    for found in (nearest_point(points, points), nearest_neighbours(points, points, 4), farthest_points(points, 8)):
        assert 0 <= found.min() <= found.max() < 21


def test_threads_share_a_large_batch_without_changing_it():
    queries, points = on("cpu", clouds(1500, seed=1, batch=5), clouds(1500, batch=5))
    one_by_one = torch.cat([nearest_point(q[None], p[None]) for q, p in zip(queries, points, strict=True)])
    assert torch.equal(nearest_point(queries, points), one_by_one)


@pytest.mark.parametrize("count", [1, 2, 40, 300])
@pytest.mark.parametrize("radius", [0.3, 0.9, 3.0])
def test_angular_gaps(device, count, radius):
    points = clouds(count, batch=2)
    found = angular_gaps(*on(device, points, np.full(2, radius, np.float32))).cpu().numpy()
    expected = np.array([naive.gaps(cloud, radius) for cloud in points])
    wide = expected > np.radians(22.6)
    np.testing.assert_allclose(found[wide], expected[wide], atol=1e-4)
    assert (found <= expected + 1e-4).all()


def test_radius_is_three_median_spacings_despite_repeats(device):
    points = clouds(101)
    expected = [3 * np.median(np.sort(naive.distances(cloud, cloud))[:, 1]) for cloud in points]
    np.testing.assert_allclose(neighbourhood_radius(*on(device, np.tile(points, (1, 2, 1)))).cpu(), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("chamfer", "combine"),
    [
        (chamfer_l1, lambda a, b: (a.mean(1) + b.mean(1)) / 2),
        (chamfer_l2, lambda a, b: (a**2).mean(1) + (b**2).mean(1)),
    ],
)
def test_chamfer_and_its_gradient(device, chamfer, combine):
    a, b = (cloud.requires_grad_() for cloud in on(device, clouds(130), clouds(77)))
    every_pair = (a[:, :, None] - b[:, None]).norm(dim=-1)
    found, expected = chamfer(a, b), combine(every_pair.amin(2), every_pair.amin(1))
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(torch.autograd.grad(found.sum(), (a, b)), torch.autograd.grad(expected.sum(), (a, b)))


def test_chamfer_has_a_zero_gradient_on_coincident_points(device):
    points = torch.ones(1, 5, 3, device=device, requires_grad=True)
    chamfer_l1(points, points.detach()).sum().backward()
    assert torch.equal(points.grad, torch.zeros_like(points))


def test_take():
    values, indices = torch.arange(24.0).view(2, 4, 3), torch.tensor([[[3, 0]], [[1, 1]]])
    assert torch.equal(take(values, indices), torch.stack([values[0, indices[0]], values[1, indices[1]]]))
