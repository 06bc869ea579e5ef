"""What is known of an object before its crop is looked at, and how that joins the pose stage's estimate.

Both are taken as Gaussian. The pose stage says how far off each face of its box may be, so a face that was seen stays
where it is and the hidden one opposite gives way. The tensor functions run inside a CUDA graph: they never wait for the
device, and no shape depends on a value.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spac_core.common.labels import LABELS
from spac_core.geometry.boxes import Box
from spac_core.geometry.canonical import CanonicalCrop
from spac_core.geometry.poses import turn
from spac_core.models.pose import CanonicalBatch, Estimate

# A row holds the pose, the weights of centre, size and yaw, the front's logit, the class logits, and `certain`.
_COLUMNS = (7, 3, 3, 1, 1, len(LABELS), 1)
PRIOR_WIDTH = sum(_COLUMNS)
# The most logits by which a known heading favours its own axis among the pose stage's guesses.
_AXIS_PULL = 5.0
# Squared standard errors at which a prior that disagrees with the crop has lost half its weight.
CAUCHY_SCALE = 9.0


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
    chances: np.ndarray
    """Of each of LABELS."""

    @classmethod
    def of(cls, row: np.ndarray) -> Evidence:
        """From a row of what `fuse` returns last."""
        row = row.astype(np.float64)
        return cls(row[:3], row[3:6], float(row[3] + row[4]) / 8, float(row[6]), float(row[7]), row[8:])

    @staticmethod
    def no_longer_than(row: np.ndarray, length: float) -> np.ndarray:
        return np.concatenate([np.minimum(row[:1], length), row[1:]])


def prior_row(prior: Prior | None, canonical: CanonicalCrop) -> np.ndarray:
    """One row of the `priors` that the functions below take."""
    if prior is None:
        return np.zeros(PRIOR_WIDTH)
    weights = [*[prior.centre_weight] * 3, *prior.size_weight, prior.yaw_weight, prior.front]
    pose = canonical.pose_of(prior.box) if prior.box else np.zeros(7)
    return np.concatenate([pose, weights, prior.classes, [prior.certain]])


def is_certain(priors: Tensor) -> Tensor:
    """(B,) whether the crop is an object, whatever it looks like."""
    return priors[:, -1] > 0


def known_classes(priors: Tensor) -> Tensor:
    """(B, len(LABELS)) logits to add to the crop's own."""
    return priors[:, -1 - len(LABELS) : -1]


def starting_pose(earlier: Estimate, priors: Tensor) -> Tensor:
    """(B, 7) where the next pose stage looks from."""
    return torch.where(is_certain(priors)[:, None], priors[:, :7], earlier.pose)


def fuse(last: Estimate, priors: Tensor, crops: CanonicalBatch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The (B, 7) poses to complete in, their class logits, their (B,) expected IoU, and rows of `Evidence`."""
    known, centre_weight, size_weight, yaw_weight, front, classes, certain = priors.split(_COLUMNS, dim=1)
    turns = known[:, 6:] - last.guesses[..., 6]
    axis = (last.axes - (yaw_weight / 8).clamp(max=_AXIS_PULL) * turns.sin().square()).argmax(dim=1)
    options = torch.cat([last.guesses, last.spreads.square(), last.backwards[..., None], turns[..., None]], dim=2)
    chosen = options.take_along_dim(axis[:, None, None], dim=1)[:, 0]
    centre, size, yaw, faces, yaw_variance, backwards, apart = chosen.split([3, 3, 1, 6, 1, 1, 1], dim=1)
    faces = faces.unflatten(1, (2, 3))
    size_variance = faces.sum(dim=1)
    flip = backwards > front * apart.cos()

    # Turning about the canonical crop's origin, which is among the points, keeps the faces that were seen on them.
    apart = (apart + math.pi / 2) % math.pi - math.pi / 2
    pull = robust_weight(yaw_weight, apart, yaw_variance) * yaw_variance
    centre, yaw = turn(centre[:, None], -yaw[:, 0])[:, 0], yaw + apart * pull / (1 + pull)
    shift, growth = turn(known[:, None, :3], -yaw[:, 0])[:, 0] - centre, known[:, 3:6] - size
    centre_weight = robust_weight(centre_weight, shift, size_variance / 4)
    high, low, left = _move_faces(
        faces, shift, centre_weight, growth, robust_weight(size_weight, growth, size_variance)
    )
    centre = turn((centre + (high - low) / 2)[:, None], yaw[:, 0])[:, 0]
    pose = torch.cat([centre, size + high + low, yaw + math.pi * flip], dim=1)

    # The IoU that is missing shrinks as the faces' errors do.
    doubt = (left.sqrt() / size[:, None]).sum(dim=(1, 2)) / (faces.sqrt() / size[:, None]).sum(dim=(1, 2))
    quality = 1 - (-last.quality).sigmoid() * doubt.sqrt()
    forwards = torch.where(flip, backwards, -backwards)
    evidence = torch.cat([size, size_variance, yaw_variance, forwards, last.classes.softmax(dim=1)], dim=1)
    return torch.where(certain > 0, known, pose), last.classes + classes, quality.maximum(certain[:, 0]), evidence


def robust_weight(weight: Tensor, gap: Tensor, variance: Tensor) -> Tensor:
    """A prior's weight, lessened where its gap to an estimate of this variance is more than both can explain."""
    return weight / (1 + gap.square() * weight / (CAUCHY_SCALE * (1 + weight * variance)))


def _move_faces(
    variances: Tensor, shift: Tensor, shift_weight: Tensor, growth: Tensor, growth_weight: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The least-squares moves outwards of the (B, 3) high and low faces, and the (B, 2, 3) variances that are left.

    Each face would stay, while the prior would `shift` the centre and add `growth` to the size.
    """
    coupling = growth_weight - shift_weight / 4
    high, low = (1 / variances + (growth_weight + shift_weight / 4)[:, None]).unbind(dim=1)
    outwards, along = growth_weight * growth, shift_weight * shift / 2
    on_high, on_low, determinant = outwards + along, outwards - along, high * low - coupling.square()
    return (
        (on_high * low - coupling * on_low) / determinant,
        (on_low * high - coupling * on_high) / determinant,
        torch.stack([low, high], dim=1) / determinant[:, None],
    )
