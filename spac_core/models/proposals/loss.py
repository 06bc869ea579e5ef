"""The loss of the pillars' votes."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from spac_core.models.proposals.network import Votes


def proposal_loss(votes: Votes, labels: Tensor, weights: Tensor, rows: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The losses of the classes and of the boxes.

    `labels` and `weights` are (N,), for each pillar. The (F,) `rows` are those on road users, and `truth` is (F, 6):
    the offset to the object's middle, its size and its yaw.
    """
    total = weights[rows].sum().clamp(min=100)
    classes = (cross_entropy(votes.classes, labels, reduction="none") * weights).sum() / total

    _, offset, log_size, axis, log_error = (values[rows] for values in votes)
    size, yaw = truth[:, 2:5], truth[:, 5]
    miss = (offset - truth[:, :2]).norm(dim=1)
    growth = (log_size - size.log()).abs().sum(dim=1)
    oblong = (1 - size[:, 1] / size[:, 0]).clamp(min=0)
    turn = (axis - torch.stack([(2 * yaw).cos(), (2 * yaw).sin()], dim=1)).norm(dim=1) * oblong
    surprise = miss.detach() / log_error.exp() + log_error  # under a Laplace distribution
    boxes = 1.5 * miss / size[:, 0].sqrt() + 0.7 * growth + turn + 0.1 * surprise
    return classes, (boxes * weights[rows]).sum() / total
