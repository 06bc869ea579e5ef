"""Boxes as seen from above."""

import math

import numpy as np

from spac_core.geometry.boxes import Box
from spac_core.geometry.overlap import shared_area


def footprint_iou(a: Box, b: Box) -> float:
    """Where z is up."""
    shared = shared_area(a, b)
    return float(shared / (a.size[0] * a.size[1] + b.size[0] * b.size[1] - shared)) if shared > 1e-12 else 0.0


def filled_footprint(box: Box, spacing: float, height: float) -> np.ndarray:
    """(N, 3) points, at most `spacing` apart, that fill the box's cross-section `height` above its floor."""
    along, across = (
        np.linspace(-side / 2, side / 2, math.ceil(side / spacing) + 1)[:, None] * axis
        for side, axis in zip(box.size[:2].tolist(), box.rotation.T, strict=False)
    )
    along += box.centre + (height - box.size[2] / 2) * box.rotation[:, 2]
    # Rows as long as the width add ten times as fast as rows of three.
    return (np.tile(along, len(across)) + across.ravel()).reshape(-1, 3)
