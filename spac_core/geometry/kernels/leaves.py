"""The nearest point on the CPU: a cloud is cut into compact leaves, and a query scans the few that can hold it.

Boxes and leaves are each scanned whole, in vector instructions, which is several times as quick as walking a tree.
"""

import numpy as np

from spac_core.geometry.kernels.compiled import kernel

_LEAF_POINTS, _MAX_LEAVES = 64, 1024
_CELLS = 1024
"""Along each axis of the grid that orders the points."""


@kernel
def nearest(queries: np.ndarray, points: np.ndarray, found: np.ndarray) -> None:
    """(B, Q, 3), (B, N, 3) -> (B, Q) index of each query's nearest point, the first of equals."""
    size = max(_LEAF_POINTS, -(-points.shape[1] // _MAX_LEAVES))
    count = -(-points.shape[1] // size)
    # A key is a squared distance's bits, rounded down to make room for the index of its box.
    keys, index_bits, spent = np.empty(count, np.uint32), np.uint32(_MAX_LEAVES - 1), np.uint32(0xFFFFFFFF)
    for b in range(len(points)):
        indices, leaves, boxes = _leaves(points[b], count, size)
        for q in range(queries.shape[1]):
            x, y, z = queries[b, q, 0], queries[b, q, 1], queries[b, q, 2]
            for i in range(count):
                dx = max(boxes[0, i] - x, x - boxes[3, i], np.float32(0))
                dy = max(boxes[1, i] - y, y - boxes[4, i], np.float32(0))
                dz = max(boxes[2, i] - z, z - boxes[5, i], np.float32(0))
                keys[i] = (np.float32(dx * dx + dy * dy + dz * dz).view(np.uint32) & ~index_bits) | np.uint32(i)
            best = np.uint64(0xFFFFFFFFFFFFFFFF)
            for _ in range(count):
                key = spent
                for i in range(count):
                    key = min(key, keys[i])
                if np.uint64(key & ~index_bits) > best >> np.uint64(32):
                    break
                leaf = np.uint32(key & index_bits)
                keys[leaf] = spent
                for i in range(size):
                    dx, dy, dz = leaves[leaf, 0, i] - x, leaves[leaf, 1, i] - y, leaves[leaf, 2, i] - z
                    bits = np.float32(dx * dx + dy * dy + dz * dz).view(np.uint32)
                    best = min(best, (np.uint64(bits) << np.uint64(32)) | np.uint64(indices[leaf, i]))
            found[b, q] = best & np.uint64(0xFFFFFFFF)


@kernel
def _leaves(points: np.ndarray, count: int, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(count, size) indices, their (count, 3, size) points, and the (6, count) low and high corners of their boxes."""
    order = _morton_order(points)
    indices, leaves = np.empty((count, size), np.uint32), np.empty((count, 3, size), np.float32)
    boxes = np.empty((6, count), np.float32)
    for leaf in range(count):
        for i in range(size):
            indices[leaf, i] = order[min(leaf * size + i, len(order) - 1)]
        for axis in range(3):
            low, high = np.float32(np.inf), np.float32(-np.inf)
            for i in range(size):
                value = leaves[leaf, axis, i] = points[indices[leaf, i], axis]
                low, high = min(low, value), max(high, value)
            boxes[axis, leaf], boxes[3 + axis, leaf] = low, high
    return indices, leaves, boxes


@kernel
def _morton_order(points: np.ndarray) -> np.ndarray:
    """Indices of (N, 3) points along a Z-shaped curve through their bounding cube, by a radix sort."""
    low, high = points[0].copy(), points[0].copy()
    for i in range(len(points)):
        for axis in range(3):
            low[axis], high[axis] = min(low[axis], points[i, axis]), max(high[axis], points[i, axis])
    scale, codes = np.float32(_CELLS - 1) / (high - low).max(), np.zeros(len(points), np.uint32)
    for axis in range(3):
        for i in range(len(points)):
            place = (points[i, axis] - low[axis]) * scale
            cell = np.uint32(place if 0 < place < _CELLS else 0)
            for shift, mask in ((16, 0x030000FF), (8, 0x0300F00F), (4, 0x030C30C3), (2, 0x09249249)):
                cell = np.uint32((cell | cell << shift) & mask)
            codes[i] |= cell << axis

    order, other = np.arange(len(points), dtype=np.uint32), np.empty(len(points), np.uint32)
    for shift in (0, 10, 20):
        starts = np.zeros(_CELLS + 1, np.uint32)
        for code in codes:
            starts[(code >> shift) % _CELLS + 1] += 1
        places = np.cumsum(starts)
        for row in order:
            digit = (codes[row] >> shift) % _CELLS
            other[places[digit]] = row
            places[digit] += 1
        order, other = other, order
    return order
