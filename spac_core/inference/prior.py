"""What is known of an object before its crop is looked at, and what the crop alone then says."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spac_core.common.labels import LABELS
from spac_core.geometry.boxes import Box
from spac_core.geometry.canonical import CanonicalCrop, poses_of

# A row holds the pose, the weights of centre, size and yaw, and the front's logit; then the class logits, the crop's
# weight, the least confidence to accept, and `certain`.
BOX_COLUMNS = (7, 3, 3, 1, 1)
PRIOR_WIDTH = sum(BOX_COLUMNS) + len(LABELS) + 3


@dataclass(frozen=True, eq=False)
class Prior:
    """A box in the crop's frame and how far to trust it. A weight is one over the expected error squared."""

    box: Box | None = None
    centre_weight: float = 0.0
    size_weight: np.ndarray = field(default_factory=lambda: np.zeros(3))
    yaw_weight: float = 0.0
    """Of the long axis, whichever end is the front."""
    front: float = 0.0
    """The logit that the box faces forwards."""
    classes: np.ndarray = field(default_factory=lambda: np.zeros(len(LABELS)))
    """Added to the crop's own class logits."""
    crop_weight: float = 1.0
    """Of those logits."""
    margin: float = 0.0
    """The confidence that the crop needs, on top of the least that is accepted."""
    certain: bool = False
    """The crop is an object in just this box, whatever it looks like."""


class Evidence(NamedTuple):
    """What one crop alone said, about the box that it was completed in."""

    size: np.ndarray
    """(3,) metres."""
    size_variance: np.ndarray
    centre_variance: float
    """On the ground."""
    yaw_variance: float
    front: float
    """The logit that the box faces forwards."""

    @classmethod
    def of(cls, row: np.ndarray) -> Evidence:
        """From a row of what `steps.fusion.fuse` returns last."""
        row = row.astype(np.float64)
        return cls(row[:3], row[3:6], float(row[3] + row[4]) / 8, float(row[6]), float(row[7]))

    @staticmethod
    def no_longer_than(row: np.ndarray, length: float) -> np.ndarray:
        return np.concatenate([np.minimum(row[:1], length), row[1:]])


def prior_rows(priors: Sequence[Prior], crops: Sequence[CanonicalCrop], min_confidence: float) -> np.ndarray:
    """(N, PRIOR_WIDTH) float32, as `steps.fusion` takes them."""
    rows = np.zeros((len(priors), PRIOR_WIDTH), np.float32)
    if boxed := [index for index, prior in enumerate(priors) if prior.box]:
        rows[boxed, :7] = poses_of([crops[index] for index in boxed], [prior.box for prior in priors if prior.box])
    rows[:, 7:] = [
        [
            *(*[prior.centre_weight] * 3, *prior.size_weight.tolist(), prior.yaw_weight, prior.front),
            *(*prior.classes.tolist(), prior.crop_weight, min_confidence + prior.margin, prior.certain),
        ]
        for prior in priors
    ]
    return rows
