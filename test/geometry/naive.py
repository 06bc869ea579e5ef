"""Slow and obvious twins of the kernels, in float64."""

import numpy as np


def distances(a, b):
    return np.linalg.norm(a[:, None].astype(float) - b[None], axis=-1)


def farthest(points, count):
    between, chosen = distances(points, points), [0]
    while len(chosen) < count:
        chosen.append(int(between[chosen].min(axis=0).argmax()))
    return chosen


def gaps(points, radius):
    def widest(offsets):
        angles = sorted(np.arctan2(v, u) for u, v in offsets if u or v)
        return max(np.diff([*angles, angles[0] + 2 * np.pi])) if angles else 2 * np.pi

    rows = zip(points.astype(float), distances(points, points), strict=True)
    around = [points[row <= radius] - point for point, row in rows]
    return np.array([min(widest(offsets[:, plane]) for plane in ([0, 1], [1, 2], [0, 2])) for offsets in around])
