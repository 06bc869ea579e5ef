"""Boxes as seen from above."""

import math

import numpy as np

from spac_core.geometry.boxes import Box
from spac_core.geometry.overlap import box_iou


def footprint_iou(a: Box, b: Box, margin: float = 0.0) -> float:
    """Where z is up. `b` is grown by `margin` metres on every side."""
    return box_iou(_slab(a, 0.0), _slab(b, margin))


def shared_area(a: Box, b: Box, margin: float = 0.0) -> float:
    """Square metres, with the arguments of `footprint_iou`."""
    iou = footprint_iou(a, b, margin)
    return float(iou / (1 + iou) * (a.size[:2].prod() + (b.size[:2] + 2 * margin).prod()))


def filled_footprint(box: Box, spacing: float, height: float) -> np.ndarray:
    """(N, 3) points, at most `spacing` apart, that fill the box's cross-section `height` above its floor."""
    along, across = (
        np.linspace(-side / 2, side / 2, math.ceil(side / spacing) + 1)[:, None] * axis
        for side, axis in zip(box.size[:2].tolist(), box.rotation.T, strict=False)
    )
    along += box.centre + (height - box.size[2] / 2) * box.rotation[:, 2]
    # Rows as long as the width add ten times as fast as rows of three.
    return (np.tile(along, len(across)) + across.ravel()).reshape(-1, 3)


def _slab(box: Box, margin: float) -> Box:
    return Box.from_yaw((*box.centre[:2], 0), (*box.size[:2] + 2 * margin, 1), box.yaw)
