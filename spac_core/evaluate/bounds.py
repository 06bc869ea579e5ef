"""Lower bounds on the mean squared distance from each of many clouds to each of many others.

With d(p) the distance from p to a cloud, d(p)² - |p|² is a minimum of linear functions, and so concave. Interpolating
d² between the corners of p's grid cell therefore overshoots by no more than interpolating |p|² does. That is linear in
the corners' values: one cloud becomes weights on a grid, the other a field, and all pairs are one matrix product.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import torch
from scipy import sparse

from spac_core.common.progress import tracked
from spac_core.evaluate.metrics import SCALE
from spac_core.geometry.kernels.compiled import compiled

_NODES, _SLABS = 2**18, 512
SOURCE_POINTS_AT_ONCE, TARGETS_AT_ONCE = 2**24, 32
_ROUNDING = 0.998
"""Covers the error of summing in float32."""


def lower_bounds(sources: Sequence[np.ndarray], targets: Sequence[np.ndarray]) -> np.ndarray:
    """(sources, targets), each at most `mean_square(source, target)`."""
    size = max(1, SOURCE_POINTS_AT_ONCE // max(map(len, sources)))
    groups = [sources[start : start + size] for start in range(0, len(sources), size)]
    return np.concatenate([_bounds(group, targets) for group in tracked(groups, "Bounding distances", len(groups))])


def _bounds(sources: Sequence[np.ndarray], targets: Sequence[np.ndarray]) -> np.ndarray:
    grid = Grid(sources)
    rows, overshoots = zip(*map(grid.weights, sources), strict=True)
    weights = sparse.vstack(rows, "csr")

    def interpolate(start: int) -> np.ndarray:
        return weights @ np.stack([grid.field(cloud) for cloud in targets[start : start + TARGETS_AT_ONCE]], axis=1)

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        squares = np.hstack(list(pool.map(interpolate, range(0, len(targets), TARGETS_AT_ONCE))))
    return SCALE * grid.step**2 * np.maximum(_ROUNDING * squares - np.array(overshoots)[:, None], 0)


class Grid:
    """Spans most of the given clouds. Weights and fields are in units of its step."""

    def __init__(self, clouds: Sequence[np.ndarray]) -> None:
        self.low = np.quantile([cloud.min(axis=0) for cloud in clouds], 0.05, axis=0).astype(float)
        extent = np.quantile([cloud.max(axis=0) for cloud in clouds], 0.95, axis=0) - self.low
        extent = np.maximum(extent, extent.max() / 16 + 1e-6)
        self.step = float(extent.prod() / _NODES) ** (1 / 3)
        self.shape = tuple((extent / self.step).astype(int) + 2)

    def weights(self, cloud: np.ndarray) -> tuple[sparse.csr_matrix, float]:
        """A row that averages a field over the points, and by how much it may overshoot. Points outside count as 0."""
        places = (cloud - self.low) / self.step
        places = places[((places >= 0) & (places < np.subtract(self.shape, 1))).all(axis=1)]
        cells, within = places.T.astype(int), places.T % 1
        sides, row = (1 - within, within), np.zeros(self.shape)
        for x, y, z in product((0, 1), repeat=3):
            np.add.at(row, (cells[0] + x, cells[1] + y, cells[2] + z), sides[x][0] * sides[y][1] * sides[z][2])
        overshoot = float((within * (1 - within)).sum()) / len(cloud)
        return sparse.csr_matrix(row.reshape(1, -1) / len(cloud), dtype=np.float32), overshoot

    def field(self, cloud: np.ndarray) -> np.ndarray:
        """At each node, just under the squared distance to the cloud."""
        places = ((cloud[cloud[:, 0].argsort()] - self.low) / self.step).astype(np.float32)
        slabs = np.pad(places, ((0, -len(places) % _SLABS), (0, 0)), "edge").reshape(_SLABS, -1, 3)
        nodes = np.arange(self.shape[0], dtype=np.float32)[:, None]
        gaps = np.maximum(np.maximum(slabs[:, 0, 0] - nodes, nodes - slabs[:, -1, 0]), 0)
        field = np.empty(self.shape, np.float32)
        _fill(field, np.square(gaps), np.ascontiguousarray(slabs[..., 1].T), np.ascontiguousarray(slabs[..., 2].T))
        return field.ravel()


@compiled(fastmath={"contract", "nnan", "nsz"})
def _fill(field: np.ndarray, gaps: np.ndarray, ys: np.ndarray, zs: np.ndarray) -> None:
    """(X, Y, Z) from the (X, S) squared gaps along x to thin slabs of points, whose y and z are (points, S)."""
    across, squares = np.empty(gaps.shape[1], np.float32), np.empty(gaps.shape[1], np.float32)
    bits, field_bits = squares.view(np.int32), field.view(np.int32)
    for y, z in np.ndindex(field.shape[1:]):
        across[:] = np.inf
        for point in range(len(ys)):
            for slab in range(len(across)):
                dy, dz = ys[point, slab] - np.float32(y), zs[point, slab] - np.float32(z)
                across[slab] = min(across[slab], dy * dy + dz * dz)
        for x in range(len(field)):
            for slab in range(len(across)):
                squares[slab] = across[slab] + gaps[x, slab]
            least = bits[0]
            for slab in range(len(bits)):
                least = min(least, bits[slab])  # an integer minimum vectorises
            field_bits[x, y, z] = least
