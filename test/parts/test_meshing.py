from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from spac_core.geometry.alpha_shape import alpha_shape
from spac_core.geometry.surface import join_surfaces, mesh_points
from spac_core.io.formats import read_cloud
from spac_core.io.formats.meshes import write_mesh


def sphere(count, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def mesh(points, **options):
    return mesh_points(points, np.zeros(len(points), bool), **options)


def area_and_volume(surface):
    a, b, c = (surface.vertices - surface.vertices.mean(axis=0))[surface.triangles].transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2, (a * np.cross(b, c)).sum() / 6


def has_empty_ball(points, corners, alpha):
    """Whether a ball of that radius through the three corners holds no point: on the front, and on the back."""
    a, b, c = points[list(corners)]
    normal = np.cross(b - a, c - a) / np.linalg.norm(np.cross(b - a, c - a))
    centre = a + np.linalg.solve([b - a, c - a, normal], [(b - a) @ (b - a) / 2, (c - a) @ (c - a) / 2, 0])
    height = alpha**2 - (centre - a) @ (centre - a)
    if height < 0:
        return [False, False]
    return list(cdist([centre + side * height**0.5 * normal for side in (1, -1)], points).min(axis=1) > alpha - 1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_the_triangles_are_those_that_an_empty_ball_rests_on(seed):
    rng = np.random.default_rng(seed)
    points, alpha = rng.random((18, 3)) * (1, 1, rng.uniform(0.1, 1)), rng.uniform(0.2, 0.6)
    triangles = alpha_shape(points, alpha)
    expected = [trio for trio in combinations(range(18), 3) if any(has_empty_ball(points, trio, alpha))]
    assert expected
    assert sorted(tuple(sorted(trio)) for trio in triangles) == expected
    assert all(has_empty_ball(points, trio, alpha)[0] for trio in triangles)


@pytest.mark.parametrize(("count", "scale", "shift"), [(500, 1, 0), (8000, 0.01, 0), (2000, 30, 5e6)])
def test_a_sphere_has_no_holes_at_any_spacing_scale_and_place(count, scale, shift):
    surface = mesh(sphere(count) * scale + shift)
    corners = (surface.vertices[surface.triangles] - shift) / scale
    outer = corners[np.linalg.det(corners) > 0]
    # A ray from the centre meets a triangle where it is a positive mix of the corners.
    assert (np.einsum("rj,tjk->rtk", sphere(200, 1), np.linalg.inv(outer)) >= 0).all(axis=2).any(axis=1).all()
    assert np.linalg.norm(corners.mean(axis=1), axis=1).min() > 0.9


def test_a_solid_is_closed_and_faces_outwards():
    _, volume = area_and_volume(mesh(np.random.default_rng(0).random((4000, 3)) * (2, 1, 1)))
    assert 1.75 < volume < 2


def test_a_flat_regular_grid_gives_its_area_and_keeps_its_hole():
    grid = np.mgrid[-20:21, -20:21, :1].reshape(3, -1).T / 20
    surface = mesh(grid[np.abs(grid).max(axis=1) >= 0.5])
    assert np.abs(surface.vertices[surface.triangles].mean(axis=1)).max(axis=1).min() > 0.35
    assert area_and_volume(surface)[0] > 2.99


def test_dense_observed_points_do_not_open_holes_in_the_sparse_side():
    dense, sparse = np.abs(sphere(50_000)), sphere(1000, 1)
    points, part = np.vstack([dense, sparse, [(9, 9, 9)]]), np.arange(51_001).astype(np.uint8)
    surface = mesh_points(points, (np.arange(51_001) < 50_000) | (points[:, 0] == 9), part)
    assert surface.alpha == pytest.approx(mesh(sparse).alpha)
    assert np.abs(surface.vertices).max() <= 1
    assert np.array_equal(surface.part[:20], part[cdist(surface.vertices[:20], points).argmin(axis=1)])


def test_max_points_bounds_the_mesh_and_widens_alpha():
    fine, rough = mesh(sphere(5000)), mesh(sphere(5000), max_points=300)
    assert 100 < len(rough.vertices) <= 300
    assert rough.alpha > 3 * fine.alpha


@pytest.mark.parametrize(
    ("points", "alpha", "cause"),
    [
        (np.zeros((0, 3)), None, "distinct"),
        (np.ones((500, 3)), None, "distinct"),
        (sphere(50), 0.001, "too far apart"),
        (sphere(50), float("nan"), "alpha must"),
        (sphere(50), 0, "alpha must"),
    ],
)
def test_what_has_no_surface_is_refused(points, alpha, cause):
    with pytest.raises(ValueError, match=cause):
        mesh(points, alpha=alpha)


@pytest.mark.parametrize("suffix", [".ply", ".OBJ", ".stl"])
def test_open3d_reads_the_same_triangles(tmp_path, suffix):
    open3d = pytest.importorskip("open3d")
    surface = join_surfaces([mesh(sphere(200), part=np.full(200, 2, np.uint8)), mesh(sphere(100) + 5)])
    write_mesh(*surface[:3], tmp_path / f"mesh{suffix}")
    read = open3d.io.read_triangle_mesh(str(tmp_path / f"mesh{suffix}"))
    corners = np.asarray(read.vertices)[np.asarray(read.triangles)]
    np.testing.assert_allclose(corners, surface.vertices[surface.triangles], atol=2e-6)
    assert np.linalg.norm(corners - corners[:, :1], axis=2).max() < 2
    if suffix != ".stl":
        assert {tuple(colour) for colour in np.round(255 * np.asarray(read.vertex_colors))} == {
            (0, 158, 115),
            (160,) * 3,
        }


def test_map_coordinates_survive_in_ply_and_are_refused_for_stl(tmp_path):
    surface = mesh(sphere(100) + (456_000, 5_428_000, 100), part=np.ones(100, np.uint8))
    write_mesh(*surface[:3], tmp_path / "far.ply")
    read = read_cloud(tmp_path / "far.ply")
    assert np.array_equal(read.points, surface.vertices)
    assert read.fields["part"].all()
    with pytest.raises(ValueError, match=r"\.ply"):
        write_mesh(*surface[:3], tmp_path / "far.stl")
    assert [path.name for path in tmp_path.iterdir()] == ["far.ply"]
