"""The loss of one pose stage."""

import math

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from spac_core.geometry.poses import into_pose
from spac_core.models.pose.network import AXES, Estimate


def pose_loss(estimate: Estimate, labels: Tensor, truth: Tensor) -> Tensor:
    """`labels` is (B,) indices into LABELS. The first P crops are objects, with the (P, 7) poses `truth`."""
    objects = Estimate(*(values[: len(truth)] for values in estimate))
    axis = torch.round((truth[:, 6] - objects.frame_yaw) * (AXES / math.pi)).long() % AXES
    chosen = torch.arange(len(truth), device=truth.device), axis
    guess = objects.guesses[chosen]

    # Scoring the six faces lets a face that was seen be exact, even when the one opposite is a guess.
    size, shift = truth[:, 3:6], into_pose(guess[:, None, :3], truth)[:, 0]
    growth = (guess[:, 3:6] - size) / 2
    faces = (((shift + growth).abs() + (shift - growth).abs()) / size.sqrt()).sum(dim=1)
    turn = guess[:, 6] - truth[:, 6]
    heading = turn.sin().abs() * size[:, 0].sqrt()

    backwards = binary_cross_entropy_with_logits(objects.backwards[chosen], (turn.cos() < 0).float())
    quality = binary_cross_entropy_with_logits(objects.quality, aligned_iou(objects.pose, truth))
    choices = cross_entropy(estimate.classes, labels) + 0.5 * (cross_entropy(objects.axes, axis) + backwards)
    surprise = _surprise(objects.spreads[chosen], guess.detach(), truth)
    return faces.mean() + 1.5 * heading.mean() + choices + quality + 0.2 * surprise


def _surprise(spreads: Tensor, guess: Tensor, truth: Tensor) -> Tensor:
    """The negative log-likelihood of (P, 7) guesses' errors, under Laplace distributions of these spreads."""
    shift, growth = into_pose(truth[:, None, :3], guess)[:, 0], (truth[:, 3:6] - guess[:, 3:6]) / 2
    errors = torch.cat([growth + shift, growth - shift, (guess[:, 6:] - truth[:, 6:]).sin()], dim=1).abs()
    return (errors / spreads + spreads.log()).mean()


def aligned_iou(pose: Tensor, truth: Tensor) -> Tensor:
    """(B,) a quick stand-in for the IoU of (B, 7) poses: that of the aligned boxes, less a share for the turn."""
    shift = into_pose(pose[:, None, :3], truth)[:, 0].abs()
    size, true_size = pose[:, 3:6], truth[:, 3:6]
    overlap = torch.minimum((size + true_size) / 2 - shift, torch.minimum(size, true_size)).clamp(min=0)
    shared, volume, true_volume = (sides[:, 0] * sides[:, 1] * sides[:, 2] for sides in (overlap, size, true_size))
    oblong = (1 - true_size[:, 1] / true_size[:, 0]).clamp(min=0)
    return shared / (volume + true_volume - shared) * (1 - oblong * (pose[:, 6] - truth[:, 6]).sin().abs())
