"""Measuring boxes against points and against each other, where z is up."""

import numpy as np

from spac_core.geometry.boxes import Box, yaw_rotation
from spac_core.geometry.canonical import level_frame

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
    from scipy.spatial import ConvexHull, QhullError  # slow to import

    try:
        hull = points[ConvexHull(points[:, :2]).vertices, :2]
    except QhullError:  # all on one line
        hull = points[np.lexsort(points.T[:2])[[0, -1]], :2]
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
    corners = Box.from_yaw(a.centre, a.size, a.yaw).corners()[[0, 4, 6, 2]]
    outline = list(Box.from_yaw(b.centre, b.size, b.yaw).to_local(corners)[:, :2])
    for axis in (0, 1):
        for side in (1, -1):
            outline = _clip(outline, [b.size[axis] / 2 - side * corner[axis] for corner in outline])
    area = sum(p[0] * q[1] - p[1] * q[0] for p, q in zip(outline, outline[1:] + outline[:1], strict=True)) / 2
    shared = area * height
    return float(shared / (a.size.prod() + b.size.prod() - shared)) if shared > 1e-12 else 0.0


def _clip(outline: list[np.ndarray], depths: list[float]) -> list[np.ndarray]:
    """The part of a convex outline inside a half plane, given how deep inside it each corner is."""
    clipped = []
    for i, corner in enumerate(outline):
        if (depths[i - 1] < 0) != (depths[i] < 0):
            clipped.append(corner + (outline[i - 1] - corner) * depths[i] / (depths[i] - depths[i - 1]))
        if depths[i] >= 0:
            clipped.append(corner)
    return clipped
