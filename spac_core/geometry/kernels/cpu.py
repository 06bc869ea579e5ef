"""CPU kernels, written so that their inner loops vectorise.

Squared distances are compared through their bits as integers: these order as the floats do, and integer minima
vectorise where float ones do not.
"""

import math

import numpy as np

from spac_core.geometry.kernels.compiled import kernel
from spac_core.geometry.kernels.leaves import nearest

__all__ = ["SECTORS", "farthest", "first_equal", "gaps", "nearest", "neighbours", "spacings", "squared_distances"]

SECTORS = 16
"""Directions are binned into sectors instead of sorted, so a gap is exact when it is wider than one."""

_INFINITY_BITS = 0x7F800000


@kernel
def squared_distances(columns: np.ndarray, point: np.ndarray, out: np.ndarray) -> None:
    xs, ys, zs = columns[0], columns[1], columns[2]
    x, y, z = point[0], point[1], point[2]
    for i in range(len(out)):
        dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
        out[i] = dx * dx + dy * dy + dz * dz


@kernel
def first_equal(values: np.ndarray, wanted: int | np.integer) -> int:
    count, target = np.int32(len(values)), np.int32(wanted)
    first = count
    for i in range(len(values)):
        first = min(first, np.int32(i) if values[i] == target else count)
    return int(first)


@kernel
def farthest(points: np.ndarray, order: np.ndarray) -> None:
    """(B, N, 3) -> (B, K) indices, from point 0 on; -1 once no distinct point is left."""
    distances = np.empty(points.shape[1], np.float32)
    bits, least = distances.view(np.int32), np.empty(points.shape[1], np.int32)
    order[:] = -1
    for b in range(len(points)):
        columns, chosen = np.ascontiguousarray(points[b].T), 0
        least[:] = _INFINITY_BITS
        for step in range(order.shape[1]):
            order[b, step] = chosen
            squared_distances(columns, points[b, chosen], distances)
            largest = np.int32(0)
            for i in range(len(least)):
                distance = min(least[i], bits[i])
                least[i] = distance
                largest = max(largest, distance)
            if largest <= 0:
                break
            chosen = first_equal(least, largest)


@kernel
def neighbours(queries: np.ndarray, points: np.ndarray, found: np.ndarray) -> None:
    """(B, Q, 3), (B, N, 3) -> (B, Q, K) indices, nearest first."""
    distances = np.empty(points.shape[1], np.float32)
    bits, keys = distances.view(np.uint32), np.empty(points.shape[1], np.uint64)
    for b in range(len(points)):
        columns = np.ascontiguousarray(points[b].T)
        for q in range(queries.shape[1]):
            squared_distances(columns, queries[b, q], distances)
            for i in range(len(keys)):
                keys[i] = (np.uint64(bits[i]) << np.uint64(32)) | np.uint64(i)
            floor = np.uint64(0)
            for k in range(found.shape[2]):
                step = np.uint64(0xFFFFFFFFFFFFFFFF)
                for i in range(len(keys)):
                    step = min(step, keys[i] - floor)  # keys already taken wrap round to huge values
                found[b, q, k] = (floor + step) & np.uint64(0xFFFFFFFF)
                floor += step + np.uint64(1)


@kernel
def spacings(points: np.ndarray, found: np.ndarray) -> None:
    """(B, N, 3) -> (B, N, 2) squared distance to the nearest distinct point, and to the nearest above or below."""
    distances = np.empty(points.shape[1], np.float32)
    bits, found_bits, none = distances.view(np.int32), found.view(np.int32), np.int32(_INFINITY_BITS)
    for b in range(len(points)):
        columns = np.ascontiguousarray(points[b].T)
        heights = columns[2]
        for q in range(len(bits)):
            squared_distances(columns, points[b, q], distances)
            any_way, steep, height = none, none, heights[q]
            for i in range(len(bits)):
                rise, distance = heights[i] - height, bits[i]
                any_way = min(any_way, distance if distance > 0 else none)
                steep = min(steep, distance if np.float32(2) * rise * rise > distances[i] else none)
            found_bits[b, q, 0], found_bits[b, q, 1] = any_way, steep


@kernel
def _direction(u: np.float32, v: np.float32) -> np.float32:
    """atan2(v, u) + pi to 1e-5, without a library call (Abramowitz and Stegun 4.4.47); -1 for no direction."""
    f = np.float32
    longer = max(abs(u), abs(v))
    t = min(abs(u), abs(v)) / longer
    s = t * t
    angle = t * (f(0.9998660) + s * (f(-0.3302995) + s * (f(0.1801410) + s * (f(-0.0851330) + s * f(0.0208351)))))
    angle = f(math.pi / 2) - angle if abs(v) > abs(u) else angle
    angle = f(math.pi) - angle if u < 0 else angle
    angle = f(math.pi) - angle if v < 0 else f(math.pi) + angle
    return angle if longer > 0 else f(-1)


@kernel
def _widest_gap(us: np.ndarray, vs: np.ndarray, angles: np.ndarray, first: np.ndarray, last: np.ndarray) -> float:
    for i in range(len(us)):
        angles[i] = _direction(us[i], vs[i])
    first[:], last[:] = np.inf, -1
    for i in range(len(us)):
        if angles[i] >= 0:
            sector = min(np.uint32(angles[i] * np.float32(SECTORS / math.tau)), np.uint32(SECTORS - 1))
            first[sector], last[sector] = min(first[sector], angles[i]), max(last[sector], angles[i])
    widest, start, previous = 0.0, np.inf, np.inf
    for i in range(SECTORS):
        filled = last[i] >= 0
        widest = max(widest, first[i] - previous if filled else 0.0)
        start, previous = min(start, first[i]), last[i] if filled else previous
    return max(widest, start + math.tau - previous) if start < np.inf else math.tau


@kernel
def gaps(points: np.ndarray, radii: np.ndarray, found: np.ndarray) -> None:
    """(B, N, 3), (B, 1) -> (B, N) the least over three planes of the widest gap; -1 for a repeated point."""
    count = points.shape[1]
    distances, angles = np.empty(count, np.float32), np.empty(count, np.float32)
    near, offsets = np.empty(count + 1, np.uint32), np.empty((3, count), np.float32)
    first, last = np.empty(SECTORS, np.float32), np.empty(SECTORS, np.float32)
    for b in range(len(points)):
        columns, reach = np.ascontiguousarray(points[b].T), radii[b, 0] * radii[b, 0]
        for q in range(count):
            squared_distances(columns, points[b, q], distances)
            if first_equal(distances.view(np.int32), 0) < q:
                found[b, q] = -1
                continue
            n = 0
            for i in range(count):
                near[np.uint64(n)] = i
                n += distances[i] <= reach
            for axis in range(3):
                for j in range(n):
                    offsets[axis, j] = columns[axis, near[j]] - columns[axis, q]
            xs, ys, zs = offsets[0, :n], offsets[1, :n], offsets[2, :n]
            found[b, q] = min(
                _widest_gap(xs, ys, angles, first, last),
                _widest_gap(ys, zs, angles, first, last),
                _widest_gap(xs, zs, angles, first, last),
            )
