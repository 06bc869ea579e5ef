"""The edge detector: which observed points border on surface that was not seen."""

import torch
from torch import Tensor, nn

from spac_core.models.layers import mlp
from spac_core.models.patch_net.evidence import MOMENTS, Moments


class EdgeDetector(nn.Module):
    """At an edge, a point's neighbours lie to one side of it as the sensor sees them.

    A small classifier weighs that against their spread and the place, since nothing is missing under a wheel, or
    between two close rings.
    """

    def __init__(self, width: int, context_width: int) -> None:
        super().__init__()
        self.own, self.context = nn.Linear(MOMENTS + 6, width), nn.Linear(context_width, width)
        self.describe, self.score = nn.Linear(width, width), mlp(width, 1)

    def forward(self, cube: Tensor, around: Moments, ray: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """(B, N, width) features and (B, N) logits of points in the box's cube, seen along the (B, 3) unit `ray`."""
        along = (around.shift * ray[:, None]).sum(dim=2, keepdim=True)
        across = ((around.shift * around.shift).sum(dim=2, keepdim=True) - along * along).clamp(min=1e-4).sqrt()
        inputs = torch.cat([cube, cube[..., 1:2].abs(), around.features, 2 * along, 3 * across], dim=2)
        features = self.describe((self.own(inputs) + self.context(context)[:, None]).relu()).relu()
        return features, self.score(features)[..., 0].float()
