"""What is known of an object before its crop is looked at, and its fusion with the pose stage's estimate.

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
from spac_core.models.pose import Estimate

# A row holds the pose, the weights of centre, size and yaw, and the front's logit; then the class logits, the crop's
# weight, the least confidence to accept, and `certain`.
_BOX_COLUMNS = (7, 3, 3, 1, 1)
PRIOR_WIDTH = sum(_BOX_COLUMNS) + len(LABELS) + 3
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
        """From a row of what `fuse` returns last."""
        row = row.astype(np.float64)
        return cls(row[:3], row[3:6], float(row[3] + row[4]) / 8, float(row[6]), float(row[7]))

    @staticmethod
    def no_longer_than(row: np.ndarray, length: float) -> np.ndarray:
        return np.concatenate([np.minimum(row[:1], length), row[1:]])


def prior_row(prior: Prior, canonical: CanonicalCrop, min_confidence: float) -> np.ndarray:
    """One row of the `priors` that the functions below take."""
    weights = [*[prior.centre_weight] * 3, *prior.size_weight, prior.yaw_weight, prior.front]
    pose = canonical.pose_of(prior.box) if prior.box else np.zeros(7)
    return np.concatenate(
        [pose, weights, prior.classes, [prior.crop_weight, min_confidence + prior.margin, prior.certain]]
    )


def is_certain(priors: Tensor) -> Tensor:
    """(B,) whether the crop is an object, whatever it looks like."""
    return priors[:, -1] > 0


def least_confidence(priors: Tensor) -> Tensor:
    """(B,) at which the crop is accepted."""
    return priors[:, -2]


def fused_classes(logits: Tensor, priors: Tensor) -> Tensor:
    """(B, len(LABELS)) logits, from the crops' own."""
    return logits * priors[:, -3:-2] + priors[:, -3 - len(LABELS) : -3]


def starting_pose(earlier: Estimate, priors: Tensor) -> Tensor:
    """(B, 7) the frame that the next pose stage works in."""
    return torch.where(is_certain(priors)[:, None], priors[:, :7], earlier.pose)


def fuse(last: Estimate, priors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The (B, 7) poses to complete in, their (B,) expected IoU, and rows of `Evidence`."""
    known, centre_weight, size_weight, yaw_weight, front = priors[:, : sum(_BOX_COLUMNS)].split(_BOX_COLUMNS, dim=1)
    certain = priors[:, -1:]
    turns = known[:, 6:] - last.guesses[..., 6]
    axis = (last.axes - (yaw_weight / 8).clamp(max=_AXIS_PULL) * turns.sin().square()).argmax(dim=1)
    options = torch.cat([last.guesses, last.spreads.square(), last.backwards[..., None], turns[..., None]], dim=2)
    chosen = options.take_along_dim(axis[:, None, None], dim=1)[:, 0]
    centre, size, yaw, faces, yaw_variance, backwards, apart = chosen.split([3, 3, 1, 6, 1, 1, 1], dim=1)
    faces = faces.unflatten(1, (2, 3))
    size_variance = faces.sum(dim=1)
    flip = backwards > front * apart.cos()

    # Turning about the canonical origin, which is among the points, keeps the faces that were seen on them.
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
    error_ratio = (left.sqrt() / size[:, None]).sum(dim=(1, 2)) / (faces.sqrt() / size[:, None]).sum(dim=(1, 2))
    quality = 1 - (-last.quality).sigmoid() * error_ratio.sqrt()
    forwards = torch.where(flip, backwards, -backwards)
    evidence = torch.cat([size, size_variance, yaw_variance, forwards], dim=1)
    return torch.where(certain > 0, known, pose), quality.maximum(certain[:, 0]), evidence


def robust_weight(weight: Tensor, gap: Tensor, variance: Tensor) -> Tensor:
    """Cauchy's: a prior's weight, lessened where its gap to an estimate of this variance is improbably large."""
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
