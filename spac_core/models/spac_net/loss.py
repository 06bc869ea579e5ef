"""SPAC-Net's joint loss (Eq. 8)."""

from typing import NamedTuple

import torch
from torch import Tensor

from spac_core.geometry.chamfer import chamfer_l1, nearest_distances
from spac_core.models.spac_net.network import Prediction


class JointLoss(NamedTuple):
    coarse: Tensor
    """(B,) CD-L1 of the last SSP stage's points."""
    complete: Tensor
    """(B,) CD-L1 of the generated points joined to the input."""
    errors: Tensor
    """(B, M) distance from each generated point to the truth."""
    squared: Tensor
    """(B,) CD-L2 of the same clouds as `complete`, without a gradient."""

    @property
    def total(self) -> Tensor:
        return self.coarse + self.complete


def joint_loss(prediction: Prediction, partial: Tensor, truth: Tensor) -> JointLoss:
    """Score a prediction for (B, N, 3) partial clouds against (B, T, 3) true ones, all in one frame."""
    output = torch.cat([prediction.generated, partial], dim=1)
    errors, misses = nearest_distances(output, truth), nearest_distances(truth, output)
    complete = (errors.mean(dim=1) + misses.mean(dim=1)) / 2
    squared = errors.detach().square().mean(dim=1) + misses.detach().square().mean(dim=1)
    return JointLoss(
        chamfer_l1(prediction.coarse, truth), complete, errors[:, : prediction.generated.shape[1]], squared
    )
