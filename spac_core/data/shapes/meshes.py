"""Points on the surface of a user's mesh. This is the only part of training on shapes that needs Open3D."""

import re
from pathlib import Path

import numpy as np

MESHES = (".obj", ".off", ".stl", ".glb", ".gltf")


def is_mesh(path: Path) -> bool:
    if path.suffix.lower() != ".ply":
        return path.suffix.lower() in MESHES
    with path.open("rb") as file:
        return re.search(rb"element face +[1-9]", file.read(2**14).partition(b"end_header")[0]) is not None


def sample_mesh(path: Path, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 3) points, uniform over the triangles' area."""
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise ImportError(f"the mesh {path} needs Open3D, which did not load ({error}): pip install open3d") from error
    mesh = open3d.io.read_triangle_mesh(str(path))  # type: ignore[arg-type]
    vertices, triangles = np.asarray(mesh.vertices), np.asarray(mesh.triangles)
    if not ((triangles >= 0) & (triangles < len(vertices))).all():
        raise ValueError("a face names a vertex that the file lacks")
    corners = vertices[triangles]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    if not 0 < areas.sum() < np.inf:
        raise ValueError("no triangles could be read from it")
    faces = rng.choice(len(corners), count, p=areas / areas.sum())
    return np.einsum("ij,ijk->ik", rng.dirichlet((1, 1, 1), count), corners[faces])
