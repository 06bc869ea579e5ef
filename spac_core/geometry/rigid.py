"""Turning and shifting points, in a kernel: NumPy takes four times as long over rows of three."""

import numpy as np
from numpy.typing import ArrayLike

from spac_core.geometry.kernels.compiled import compiled

_NO_SHIFT = np.zeros(3)


def out_of_frame(points: ArrayLike, axes: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """(..., 3) points that are given in a frame with these (3, 3) axes, as columns, and (3,) origin; as float64."""
    return _move(points, _NO_SHIFT, axes, origin)


def into_frame(points: ArrayLike, axes: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """The inverse of `out_of_frame`."""
    return _move(points, origin, axes.T, _NO_SHIFT)


def _move(points: ArrayLike, start: np.ndarray, rotation: np.ndarray, end: np.ndarray) -> np.ndarray:
    # One type and layout for all, so that the kernel is compiled once.
    moved = np.array(points, np.float64, order="C")
    if moved.shape[-1:] != (3,):
        raise ValueError(f"points must be rows of x, y, z, not of shape {moved.shape}")
    motion = np.empty((5, 3))
    motion[0], motion[1:4], motion[4] = start, rotation, end
    _move_in_place(moved.reshape(-1, 3), motion)
    return moved


@compiled()
def _move_in_place(points: np.ndarray, motion: np.ndarray) -> None:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = motion[1], motion[2], motion[3]
    (x0, y0, z0), (x1, y1, z1) = motion[0], motion[4]
    for i in range(len(points)):
        x, y, z = points[i, 0] - x0, points[i, 1] - y0, points[i, 2] - z0
        points[i, 0] = xx * x + xy * y + xz * z + x1
        points[i, 1] = yx * x + yy * y + yz * z + y1
        points[i, 2] = zx * x + zy * y + zz * z + z1
