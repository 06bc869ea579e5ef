"""Fusing a prior with the pose stage's estimate. `priors` are (B, PRIOR_WIDTH) rows.

Both are taken as Gaussian. The pose stage says how far off each face of its box may be, so a face that was seen stays
where it is and the hidden one opposite gives way.
"""

import math

import torch
from torch import Tensor

from spac_core.common.labels import LABELS
from spac_core.geometry.poses import turn
from spac_core.geometry.sampling import take
from spac_core.inference.prior import BOX_COLUMNS
from spac_core.models.pose import Estimate

# The most logits by which a known heading favours its own axis among the pose stage's guesses.
_AXIS_PULL = 5.0
# Squared standard errors at which a prior that disagrees with the crop has lost half its weight.
CAUCHY_SCALE = 9.0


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
    known, centre_weight, size_weight, yaw_weight, front = priors[:, : sum(BOX_COLUMNS)].split(BOX_COLUMNS, dim=1)
    certain = priors[:, -1:]
    turns = known[:, 6:] - last.guesses[..., 6]
    axis = (last.axes - (yaw_weight / 8).clamp(max=_AXIS_PULL) * turns.sin().square()).argmax(dim=1)
    options = torch.cat([last.guesses, last.spreads.square(), last.backwards[..., None], turns[..., None]], dim=2)
    chosen = take(options, axis)
    centre, size, yaw, faces, yaw_variance, backwards, apart = chosen.split([3, 3, 1, 6, 1, 1, 1], dim=1)
    faces = faces.reshape(-1, 2, 3)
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
