"""Measuring boxes against points and against each other, where z is up."""

import math

import numpy as np

from spac_core.geometry.boxes import Box, yaw_rotation
from spac_core.geometry.canonical import level_frame
from spac_core.geometry.kernels.compiled import kernel

# Metres: a labelled box holds the points this near it, less those this near its floor.
_LABEL_MARGIN, _LABEL_FLOOR = 0.1, 0.2


def levelling(origin: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(4, 4) transform to the frame with its origin at `origin`, z along `up`, and x as near the old x as can be."""
    transform = np.eye(4)
    transform[:3, :3] = level_frame(up).T
    transform[:3, 3] = -transform[:3, :3] @ origin
    return transform


def inside_label(points: np.ndarray, box: Box) -> np.ndarray:
    """Indices of the (N, 3) points that a trusted box holds: near it, and clear of its floor."""
    nearby = np.flatnonzero(np.abs(points[:, 0] - box.centre[0]) < np.hypot.reduce(box.size / 2 + _LABEL_MARGIN))
    local = box.to_local(points.take(nearby, axis=0))
    x, y, z = (np.abs(local) <= box.size / 2 + _LABEL_MARGIN).T
    return nearby[x & y & z & (local[:, 2] > _LABEL_FLOOR - box.size[2] / 2)]


def tight_box(points: np.ndarray) -> Box:
    """The upright box of least footprint around (N, 3) points, N > 0, with its length along the longer side."""
    hull = _convex_hull(np.ascontiguousarray(points, np.float64))
    # The least rectangle has a side along an edge of the hull.
    edges = np.roll(hull, -1, axis=0) - hull
    yaws = np.arctan2(edges[:, 1], edges[:, 0])
    along = np.ptp(hull @ [np.cos(yaws), np.sin(yaws)], axis=0)
    across = np.ptp(hull @ [-np.sin(yaws), np.cos(yaws)], axis=0)
    best = np.argmin(along * across)
    rotation = yaw_rotation(yaws[best] + (np.pi / 2 if across[best] > along[best] else 0))
    outline, heights = hull @ rotation[:2, :2], points[:, 2]
    low, high = np.append(outline.min(axis=0), heights.min()), np.append(outline.max(axis=0), heights.max())
    return Box(rotation @ (low + high) / 2, high - low, rotation)


def box_iou(a: Box, b: Box) -> float:
    """3D intersection over union, taking both boxes as upright."""
    height = min(a.centre[2] + a.size[2] / 2, b.centre[2] + b.size[2] / 2)
    height -= max(a.centre[2] - a.size[2] / 2, b.centre[2] - b.size[2] / 2)
    if height <= 0 or np.hypot(*(a.centre - b.centre)[:2]) > (np.hypot(*a.size[:2]) + np.hypot(*b.size[:2])) / 2:
        return 0.0
    shared = height * shared_area(a, b)
    return float(shared / (a.size.prod() + b.size.prod() - shared)) if shared > 1e-12 else 0.0


def shared_area(a: Box, b: Box, margin: float = 0.0) -> float:
    """Square metres, of the footprints of upright boxes. `b` is grown by `margin` metres on every side."""
    (x, y, _), cos, sin = (a.centre - b.centre).tolist(), math.cos(b.yaw), math.sin(b.yaw)
    return _area_within(cos * x + sin * y, cos * y - sin * x, a.yaw - b.yaw, a.size / 2, b.size / 2 + margin)


@kernel
def _area_within(x: float, y: float, yaw: float, halves: np.ndarray, bounds: np.ndarray) -> float:
    """Of a rectangle with half sides `halves`, inside +-`bounds`, by Sutherland and Hodgman's clipping."""
    outline, clipped, count = np.empty((64, 2)), np.empty((64, 2)), 4
    for corner, (along, across) in enumerate(((1, 1), (-1, 1), (-1, -1), (1, -1))):
        u, v = along * halves[0], across * halves[1]
        outline[corner] = x + u * math.cos(yaw) - v * math.sin(yaw), y + u * math.sin(yaw) + v * math.cos(yaw)
    for axis, side in ((0, 1), (0, -1), (1, 1), (1, -1)):
        kept = 0
        for i in range(count):
            start, end = outline[(i - 1) % count], outline[i]
            before, depth = bounds[axis] - side * start[axis], bounds[axis] - side * end[axis]
            if (before < 0) != (depth < 0):
                share = depth / (depth - before)
                clipped[kept] = end[0] + (start[0] - end[0]) * share, end[1] + (start[1] - end[1]) * share
                kept += 1
            if depth >= 0:
                clipped[kept] = end[0], end[1]
                kept += 1
        outline, clipped, count = clipped, outline, kept
    area = 0.0
    for i in range(count):
        area += outline[i, 0] * outline[(i + 1) % count, 1] - outline[i, 1] * outline[(i + 1) % count, 0]
    return area / 2


@kernel
def _convex_hull(points: np.ndarray) -> np.ndarray:
    """(H, 2) its corners in order, of (N, 2 or more) points seen from above, by Quickhull."""
    left = right = 0
    for i in range(len(points)):
        place = points[i, 0], points[i, 1]
        left = i if place < (points[left, 0], points[left, 1]) else left
        right = i if place > (points[right, 0], points[right, 1]) else right
    corners, everything = [left][:0], np.arange(len(points))
    edges = [(right, left, everything), (left, right, everything)]
    while edges:
        start, end, rows = edges.pop()
        x, y, dx, dy = (
            points[start, 0],
            points[start, 1],
            points[end, 0] - points[start, 0],
            points[end, 1] - points[start, 1],
        )
        outside, count, farthest, reach = np.empty_like(rows), 0, -1, 0.0
        for row in rows:
            i = int(row)
            distance = dy * (points[i, 0] - x) - dx * (points[i, 1] - y)
            if distance > 0 and i != end:
                outside[count], count = i, count + 1
                if distance > reach:
                    farthest, reach = i, distance
        if count:
            edges.append((farthest, end, outside[:count]))
            edges.append((start, farthest, outside[:count]))
        else:
            corners.append(start)
    return points[np.array(corners), :2]
