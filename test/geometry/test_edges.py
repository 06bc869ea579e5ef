"""The edge detector finds where a shape was cut."""

import naive
import numpy as np
import torch

from spac_core.geometry.edges import angular_gaps, interface_near, interface_on_edges, neighbourhood_radius


def slanted_sheet(columns, rows, row_gap=1.0):
    """A lattice that is edge-on to none of the three planes, and which of its points are on its rim."""
    u, v = (index.ravel() for index in np.mgrid[:columns, :rows])
    points = u[:, None] * np.array([0.707, -0.707, 0]) + row_gap * v[:, None] * np.array([0.408, 0.408, -0.816])
    rim = (u == 0) | (u == columns - 1) | (v == 0) | (v == rows - 1)
    return torch.tensor(points, dtype=torch.float32)[None], torch.tensor(rim)


def test_the_interface_is_spread_along_the_rim(device):
    points, rim = slanted_sheet(20, 20)
    found = interface_on_edges(points.to(device), 19)[0].cpu()
    assert rim[found].all()
    assert naive.distances(points[0, rim].numpy(), points[0, found].numpy()).min(axis=1).max() < 4


def test_the_next_widest_gaps_make_up_the_number(device):
    points, rim = slanted_sheet(20, 20)
    found = interface_on_edges(points.to(device), 100)[0].cpu()
    assert len(set(found.tolist())) == 100
    assert rim[found].sum() == rim.sum()


def test_a_small_cloud_is_all_interface(device):
    points = torch.randn(1, 5, 3, generator=torch.Generator().manual_seed(0)).to(device)
    for cloud in (points, points.repeat(1, 4, 1)):
        assert torch.bincount(interface_on_edges(cloud, 15)[0]).tolist() == [3] * 5


def test_lidar_rings_are_not_edges(device):
    points, rim = slanted_sheet(60, 8, row_gap=6)
    points = points.to(device)

    def share_on_edges(across_rings):
        gaps = angular_gaps(points, neighbourhood_radius(points, across_rings))[0].cpu()
        return (gaps[~rim] >= np.pi / 3).float().mean()

    assert share_on_edges(across_rings=False) == 1
    assert share_on_edges(across_rings=True) < 0.15


def test_with_a_known_occlusion_the_interface_is_nearest_to_it(device):
    points = torch.arange(10.0, device=device)[None, :, None].expand(1, 10, 3)
    occlusion = torch.full((1, 3), 20.0, device=device)
    assert interface_near(points, occlusion, 3).tolist() == [[9, 8, 7]]
    assert interface_near(points[:, :2], occlusion, 3).tolist() == [[1, 0, 1]]
