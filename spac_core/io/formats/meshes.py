"""Writing triangle meshes, in a format chosen by suffix."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from spac_core.common.files import MARK, atomic_path
from spac_core.common.parts import NO_PART, PART_COLOURS

_FLOAT32_REACH = 8192.0
"""Metres from the origin, up to which float32 holds a millimetre."""


def write_mesh(vertices: np.ndarray, triangles: np.ndarray, part: np.ndarray | None, path: Path) -> None:
    """(V, 3) vertices and (T, 3) triangles. PLY keeps the (V,) parts and their colours, and OBJ the colours."""
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        MESH_WRITERS[path.suffix.lower()](vertices, triangles, part, file)


def _write_ply(vertices: np.ndarray, triangles: np.ndarray, part: np.ndarray | None, file: BinaryIO) -> None:
    columns = {name: values.astype("<f8") for name, values in zip("xyz", vertices.T, strict=True)}
    if part is not None:
        columns |= dict(zip(("red", "green", "blue"), _colours(part).T, strict=True)) | {"part": part.astype("u1")}
    properties = [f"property {'double' if name in tuple('xyz') else 'uchar'} {name}" for name in columns]
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment {MARK}",
        f"element vertex {len(vertices)}",
        *properties,
    ]
    header += [f"element face {len(triangles)}", "property list uchar int vertex_indices", "end_header\n"]
    faces = np.empty(len(triangles), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, triangles
    file.write("\n".join(header).encode() + np.rec.fromarrays(list(columns.values())).tobytes() + faces.tobytes())


def _write_obj(vertices: np.ndarray, triangles: np.ndarray, part: np.ndarray | None, file: BinaryIO) -> None:
    rows = vertices if part is None else np.hstack([vertices, _colours(part) / 255])
    np.savetxt(file, rows, "v" + " %.6f" * rows.shape[1], header=MARK)
    np.savetxt(file, triangles + 1, "f %d %d %d")


def _write_stl(vertices: np.ndarray, triangles: np.ndarray, _: np.ndarray | None, file: BinaryIO) -> None:
    if np.abs(vertices).max() > _FLOAT32_REACH:
        raise ValueError("STL's 32-bit numbers would round a mesh so far from the origin: write .ply or .obj")
    faces = np.zeros(len(triangles), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    faces["corners"] = corners = vertices[triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    faces["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(min=1e-30)
    file.write(b"spac_ros, metres".ljust(80) + len(faces).to_bytes(4, "little") + faces.tobytes())


def _colours(part: np.ndarray) -> np.ndarray:
    """(V, 3) bytes; grey for what has no part."""
    palette = np.full((NO_PART + 1, 3), 160, np.uint8)
    palette[: len(PART_COLOURS)] = [list(bytes.fromhex(colour[1:])) for colour in PART_COLOURS]
    return palette[part]


MESH_WRITERS = {".ply": _write_ply, ".obj": _write_obj, ".stl": _write_stl}
