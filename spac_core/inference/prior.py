"""What is known of an object before its crop is looked at, and how that joins the pose stage's estimate."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from spac_core.geometry.boxes import Box
from spac_core.geometry.view import View
from spac_core.models.pose import Estimate, Views


@dataclass(frozen=True, eq=False)
class Prior:
    box: Box
    """In the crop's frame."""


def prior_row(prior: Prior | None, view: View) -> np.ndarray:
    """One row of the `priors` that the functions below take."""
    return np.zeros(7) if prior is None else view.pose_of(prior.box)


def is_certain(priors: Tensor) -> Tensor:
    """(B,) whether the crop is an object, whatever it looks like."""
    return priors[:, 3] > 0


def starting_pose(first: Estimate, priors: Tensor) -> Tensor:
    """(B, 7) where the later pose stages look from."""
    return torch.where(is_certain(priors)[:, None], priors, first.pose)


def fuse(last: Estimate, priors: Tensor, views: Views) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The (B, 7) poses to complete in, their class logits, and their (B,) expected IoU."""
    certain = is_certain(priors)
    pose = torch.where(certain[:, None], priors, last.pose)
    return pose, last.classes, torch.where(certain, 1.0, last.quality.sigmoid()), last.pose
