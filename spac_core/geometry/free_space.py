"""The space that a sensor's rays crossed, and which is therefore empty."""

import math

import numpy as np
from numpy.typing import ArrayLike

from spac_core.geometry.canonical import level_frame
from spac_core.geometry.kernels.compiled import kernel

STEP = math.radians(0.2)
"""Between the nodes of the range image. Each holds the nearest return within one step either way."""
_FAR = 1e4


class FreeSpace:
    """What the rays from `origin` to the (N, 3) `returns` showed to be empty. Metres, all in the returns' frame."""

    def __init__(self, returns: ArrayLike, origin: ArrayLike = (0, 0, 0), up: ArrayLike = (0, 0, 1)) -> None:
        returns, origin, up = (np.ascontiguousarray(value, np.float64) for value in (returns, origin, up))
        if returns.ndim != 2 or returns.shape[1] != 3:
            raise ValueError(f"a sweep must be an N x 3 array of x, y, z, not of shape {returns.shape}")
        if origin.shape != (3,) or up.shape != (3,) or not np.isfinite([origin, up]).all() or not up.any():
            raise ValueError("a sweep's origin and up must each be three finite numbers, and up not (0, 0, 0)")
        self.image = range_image(returns, origin, level_frame(up), STEP)

    def crossed(self, points: ArrayLike, margin: float = 0.3) -> np.ndarray:
        """(M,) whether rays went each of the (M, 3) points' way, and on for more than `margin` metres."""
        return emptiness(self.image, np.ascontiguousarray(points, np.float64), margin, 1e-3) > 0.5


Image = tuple[np.ndarray, np.ndarray, np.ndarray, float, int, int]
"""Ranges by row and column, 0 where no ray went; the sensor's position and axes; the step; the first row and column."""


@kernel
def range_image(returns: np.ndarray, origin: np.ndarray, axes: np.ndarray, step: float) -> Image:
    """Just large enough for the (N, 3) returns. `axes` is a rotation whose last column is up."""
    rows, columns, ranges = _polar(returns, origin, axes, step)
    top = left = 2**30
    bottom = right = 0
    for i in range(len(ranges)):
        if ranges[i]:
            top, bottom = min(top, int(rows[i])), max(bottom, int(rows[i]))
            left, right = min(left, int(columns[i])), max(right, int(columns[i]))
    # A border of empty nodes makes the edge of the image like any other edge of what was seen.
    top, left = min(top, bottom) - 1, min(left, right) - 1
    image = np.zeros((bottom - top + 3, right - left + 3), np.float32)
    for i in range(len(ranges)):
        if ranges[i]:
            row, column = int(rows[i]) - top, int(columns[i]) - left
            for r in (row, row + 1):
                for c in (column, column + 1):
                    image[r, c] = min(image[r, c], ranges[i]) if image[r, c] else ranges[i]
    return image, origin, axes, step, top, left


@kernel
def emptiness(image: Image, points: np.ndarray, margin: float, softness: float) -> np.ndarray:
    """(M,) from 0, where rays end within `margin` metres of a point, to 1 where all go `softness` further still.

    It is continuous in the points, so that rounding cannot change what is done with them.
    """
    nodes, origin, axes, step, top, left = image
    rows, columns, ranges = _polar(points, origin, axes, step)
    empty = np.zeros(len(points), np.float32)
    for i in range(len(points)):
        r, c, reach = int(rows[i]) - top, int(columns[i]) - left, ranges[i] + np.float32(margin)
        if ranges[i] and 0 <= r < nodes.shape[0] - 1 and 0 <= c < nodes.shape[1] - 1:
            around = nodes[r, c], nodes[r, c + 1], nodes[r + 1, c], nodes[r + 1, c + 1]
            if max(around) > reach:
                down, across = rows[i] - int(rows[i]), columns[i] - int(columns[i])
                shares = (1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across
                for k in range(4):
                    empty[i] += shares[k] * min(max((around[k] - reach) / softness, 0.0), 1.0)
    return empty


@kernel
def _polar(
    points: np.ndarray, origin: np.ndarray, axes: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's elevation and azimuth, in steps and above zero, and its range: 0 if it can be no return.

    The angles are rough, so that the loop vectorises. That costs nothing, as rays and points are treated alike.
    """
    rows, columns, ranges = (
        np.empty(len(points), np.float32),
        np.empty(len(points), np.float32),
        np.empty(len(points), np.float32),
    )
    f, flat = np.float32, points.ravel()
    ox, oy, oz, scale = origin[0], origin[1], origin[2], f(1 / step)
    xx, xy, xz, yx, yy, yz = f(axes[0, 0]), f(axes[1, 0]), f(axes[2, 0]), f(axes[0, 1]), f(axes[1, 1]), f(axes[2, 1])
    zx, zy, zz = f(axes[0, 2]), f(axes[1, 2]), f(axes[2, 2])
    for i in range(len(points)):
        a, b, c = f(flat[3 * i] - ox), f(flat[3 * i + 1] - oy), f(flat[3 * i + 2] - oz)
        x, y, z = xx * a + xy * b + xz * c, yx * a + yy * b + yz * c, zx * a + zy * b + zz * c
        level, distance = np.sqrt(x * x + y * y), np.sqrt(x * x + y * y + z * z)
        half = y / (level + abs(x))
        azimuth = half * (f(2.1) - f(0.5292) * abs(half))
        azimuth = azimuth if x >= 0 else math.copysign(f(math.pi), y) - azimuth
        usable = (level > 0) & (distance < f(_FAR))
        rows[i] = (z / distance + f(2)) * scale if usable else f(0)
        columns[i] = (azimuth + f(4)) * scale if usable else f(0)
        ranges[i] = distance if usable else f(0)
    return rows, columns, ranges
