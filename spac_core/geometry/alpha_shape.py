"""Alpha shapes (Edelsbrunner and Mücke, 1994).

Open3D's leaves out every triangle that bounds no solid tetrahedron, which is most of a thin surface.
"""

import numpy as np
from scipy.spatial import Delaunay

# The corners of the face opposite each corner of a tetrahedron.
_FACES = np.array([[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]])


def alpha_shape(points: np.ndarray, alpha: float) -> np.ndarray:
    """(T, 3) the triangles that an empty ball of radius `alpha` can rest on, among (N, 3) points in general position.

    Each winds anticlockwise as that ball sees it. A sheet, which has a ball on either side, faces from the centre.
    """
    points = points - points.mean(axis=0)
    cells = Delaunay(points)
    solid = _sphere_radii(points[cells.simplices]) <= alpha
    # Each face that has open space on a side is taken once: from its solid cell, or else from its later one.
    beyond = cells.neighbors
    open_beyond = ~np.append(solid, False)[beyond]
    cell, corner = np.nonzero(open_beyond & (solid[:, None] | (beyond < np.arange(len(beyond))[:, None])))
    triangles, apex = cells.simplices[cell[:, None], _FACES[corner]], cells.simplices[cell, corner]

    first = points[triangles[:, 0]]
    normals, centres = _circles(points[triangles[:, 1]] - first, points[triangles[:, 2]] - first)
    squared_radii, other = _dot(centres, centres), beyond[cell, corner]
    other_apex = np.where(other < 0, apex, cells.simplices[other].sum(axis=1) - triangles.sum(axis=1))
    offsets = points[[apex, other_apex]] - first - centres
    sheet = (squared_radii <= alpha**2) & (_dot(offsets, offsets) > squared_radii).all(axis=0)

    behind = np.where(solid[cell, None], points[apex], 0) - first
    triangles = np.where((_dot(normals, behind) > 0)[:, None], triangles[:, ::-1], triangles)
    return triangles[solid[cell] | sheet]


def _sphere_radii(corners: np.ndarray) -> np.ndarray:
    """(T,) of the spheres through (T, 4, 3) corners."""
    a, b, c = (corners[:, index] - corners[:, 0] for index in (1, 2, 3))
    centres = sum(_dot(u, u)[:, None] * np.cross(v, w) for u, v, w in ((a, b, c), (b, c, a), (c, a, b)))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.linalg.norm(centres, axis=1) / np.abs(2 * _dot(a, np.cross(b, c)))


def _circles(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (T, 3) normals and centres of the circles through 0, a and b."""
    normals = np.cross(a, b)
    with np.errstate(divide="ignore", invalid="ignore"):
        centres = np.cross(_dot(a, a)[:, None] * b - _dot(b, b)[:, None] * a, normals)
        return normals, centres / (2 * _dot(normals, normals))[:, None]


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", a, b)
