"""CUDA kernels in Triton, with the contracts of those in `cpu`. None stores a distance matrix."""

import math
from typing import TypeAlias

import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra import libdevice

from spac_core.geometry.kernels import cpu

MAX_POINTS = 16_384
"""All kernels but `nearest` hold one whole cloud in registers."""

_SECTORS, _TAU, _INF = tl.constexpr(cpu.SECTORS), tl.constexpr(math.tau), tl.constexpr(math.inf)
Block: TypeAlias = tl.tensor


@triton.jit
def _load(cloud: Block, index: Block, count: Block) -> tuple[Block, Block, Block]:
    """Past the end, the last point repeats."""
    at = cloud + tl.program_id(0).to(tl.int64) * count * 3 + tl.minimum(index, count - 1) * 3
    return tl.load(at), tl.load(at + 1), tl.load(at + 2)


@triton.jit
def _offsets(queries: Block, rows: Block, q: Block, points: Block, columns: Block, n: Block) -> tuple[Block, ...]:
    qx, qy, qz = _load(queries, rows, q)
    x, y, z = _load(points, columns, n)
    dx, dy, dz = x[None, :] - qx[:, None], y[None, :] - qy[:, None], z[None, :] - qz[:, None]
    return dx, dy, dz, dx * dx + dy * dy + dz * dz


@triton.jit
def _rows(count: Block, height: tl.constexpr) -> tuple[Block, Block]:
    """This program's queries: their indices within the cloud, and within the batch."""
    rows = tl.program_id(1) * height + tl.arange(0, height)
    return rows, tl.program_id(0).to(tl.int64) * count + rows


@triton.jit
def _farthest(points: Block, order: Block, n: Block, k: Block, width: tl.constexpr) -> None:
    x, y, z = _load(points, tl.arange(0, width), n)
    least = tl.full((width,), _INF, tl.float32)
    chosen, largest = tl.zeros((), tl.int32), tl.full((), _INF, tl.float32)
    for step in range(k):
        tl.store(order + tl.program_id(0).to(tl.int64) * k + step, tl.where(largest > 0, chosen, -1))
        cx, cy, cz = _load(points, chosen, n)
        least = tl.minimum(least, (x - cx) * (x - cx) + (y - cy) * (y - cy) + (z - cz) * (z - cz))
        largest, chosen = tl.max(least, 0, return_indices=True)


@triton.jit
def _nearest(queries: Block, points: Block, found: Block, q: Block, n: Block, height: tl.constexpr) -> None:
    rows, slots = _rows(q, height)
    qx, qy, qz = _load(queries, rows, q)
    least, best = tl.full((height,), _INF, tl.float32), tl.zeros((height,), tl.int32)
    for start in range(0, n, 8):
        for step in tl.static_range(8):
            x, y, z = _load(points, start + step, n)
            distance = (x - qx) * (x - qx) + (y - qy) * (y - qy) + (z - qz) * (z - qz)
            best = tl.where(distance < least, start + step, best)
            least = tl.minimum(least, distance)
    tl.store(found + slots, best, rows < q)


@triton.jit
def _neighbours(
    queries: Block, points: Block, found: Block, q: Block, n: Block, k: Block, height: tl.constexpr, width: tl.constexpr
) -> None:
    rows, slots = _rows(q, height)
    columns = tl.arange(0, width)
    _, _, _, distances = _offsets(queries, rows, q, points, columns, n)
    distances = tl.where(columns[None, :] < n, distances, _INF)
    for step in range(k):
        best = tl.argmin(distances, 1)
        tl.store(found + slots * k + step, tl.minimum(best, n - 1), rows < q)
        distances = tl.where(columns[None, :] == best[:, None], _INF, distances)


@triton.jit
def _spacings(points: Block, found: Block, n: Block, height: tl.constexpr, width: tl.constexpr) -> None:
    rows, slots = _rows(n, height)
    _, _, dz, distances = _offsets(points, rows, n, points, tl.arange(0, width), n)
    tl.store(found + slots * 2, tl.min(tl.where(distances > 0, distances, _INF), 1), rows < n)
    tl.store(found + slots * 2 + 1, tl.min(tl.where(2 * dz * dz > distances, distances, _INF), 1), rows < n)


@triton.jit
def _widest_gap(u: Block, v: Block, near: Block, height: tl.constexpr) -> Block:
    angles = libdevice.atan2(v, u) + _TAU / 2
    sectors = tl.minimum((angles * (_SECTORS / _TAU)).to(tl.int32), _SECTORS - 1)
    sectors = tl.where(near & ((u != 0) | (v != 0)), sectors, -1)
    widest = tl.zeros((height,), tl.float32)
    start, previous = tl.full((height,), _INF, tl.float32), tl.full((height,), _INF, tl.float32)
    for sector in range(_SECTORS):
        first = tl.min(tl.where(sectors == sector, angles, _INF), 1)
        last = tl.max(tl.where(sectors == sector, angles, -_INF), 1)
        widest = tl.where(first < _INF, tl.maximum(widest, first - previous), widest)
        start, previous = tl.minimum(start, first), tl.where(first < _INF, last, previous)
    return tl.where(start < _INF, tl.maximum(widest, start + _TAU - previous), _TAU)


@triton.jit
def _gaps(points: Block, radii: Block, found: Block, n: Block, height: tl.constexpr, width: tl.constexpr) -> None:
    rows, slots = _rows(n, height)
    columns = tl.arange(0, width)
    dx, dy, dz, distances = _offsets(points, rows, n, points, columns, n)
    radius = tl.load(radii + tl.program_id(0))
    near = distances <= radius * radius
    gap = tl.minimum(_widest_gap(dx, dy, near, height), _widest_gap(dy, dz, near, height))
    gap = tl.minimum(gap, _widest_gap(dx, dz, near, height))
    repeated = tl.min(tl.where(distances == 0, columns[None, :], n), 1) < rows
    tl.store(found + slots, tl.where(repeated, -1.0, gap), rows < n)


def _tiling(queries: Tensor, points: Tensor) -> tuple[tuple[int, int], dict[str, int]]:
    """The grid and the tile for programs that each pair a few queries with a whole cloud."""
    width = triton.next_power_of_2(points.shape[1])
    height = max(1, 1024 // width)
    tile = {"height": height, "width": width, "num_warps": max(1, width // 1024)}
    return (len(points), triton.cdiv(queries.shape[1], height)), tile


def farthest(points: Tensor, order: Tensor) -> None:
    width = triton.next_power_of_2(points.shape[1])
    _farthest[(len(points),)](points, order, points.shape[1], order.shape[1], width, num_warps=max(1, width // 512))


def nearest(queries: Tensor, points: Tensor, found: Tensor) -> None:
    grid = (len(points), triton.cdiv(queries.shape[1], 256))
    _nearest[grid](queries, points, found, queries.shape[1], points.shape[1], 256, num_warps=1)


def neighbours(queries: Tensor, points: Tensor, found: Tensor) -> None:
    grid, tile = _tiling(queries, points)
    _neighbours[grid](queries, points, found, queries.shape[1], points.shape[1], found.shape[2], **tile)


def spacings(points: Tensor, found: Tensor) -> None:
    grid, tile = _tiling(points, points)
    _spacings[grid](points, found, points.shape[1], **tile)


def gaps(points: Tensor, radii: Tensor, found: Tensor) -> None:
    grid, tile = _tiling(points, points)
    _gaps[grid](points, radii, found, points.shape[1], **tile)
