"""The DGCNN (Wang et al., 2019) that gives each point of a partial cloud its part."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from spac_core.geometry.neighbours import nearest_neighbours
from spac_core.geometry.sampling import take
from spac_core.models.layers import max_pool, mlp
from spac_core.models.spovt.config import SpovtConfig
from spac_core.models.spovt.layers import POSITION_WIDTH, position_features


class EdgeConvolution(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.centre, self.edge = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, bias=False)
        self.norm = nn.LayerNorm(outputs)

    def forward(self, features: Tensor, neighbours: Tensor) -> Tensor:
        """(B, N, C) features over (B, N, K) neighbours. The layer is linear, so it is applied before they are taken."""
        edges = self.edge(features)
        return self.norm(self.centre(features) + max_pool(take(edges, neighbours), dim=2) - edges).relu()


class Labeller(nn.Module):
    def __init__(self, config: SpovtConfig, parts: int, context_width: int) -> None:
        super().__init__()
        self.neighbours, widths, whole = config.neighbours, config.labeller_widths, config.labeller_global_width
        self.convolutions = nn.ModuleList(EdgeConvolution(*pair) for pair in pairwise((POSITION_WIDTH, *widths)))
        self.lift, hidden = nn.Linear(sum(widths), whole), 2 * widths[-1]
        self.own, self.whole = nn.Linear(sum(widths), hidden), mlp(whole + context_width, hidden, hidden)
        self.head = mlp(hidden, widths[-1], parts)

    def forward(self, points: Tensor, context: Tensor) -> Tensor:
        """(B, N, 3) points and (B, C) context -> (B, N, parts) logits."""
        levels, neighbours = [position_features(points)], nearest_neighbours(points, points, self.neighbours)
        for convolution in self.convolutions:
            if len(levels) > 1:
                neighbours = _most_alike(levels[-1].detach(), self.neighbours)
            levels.append(convolution(levels[-1], neighbours))
        local = torch.cat(levels[1:], dim=-1)
        whole = self.whole(torch.cat([max_pool(self.lift(local), dim=1), context], dim=1))
        return self.head((self.own(local) + whole[:, None]).relu()).float()


def _most_alike(features: Tensor, count: int) -> Tensor:
    """(B, N, count) each point's neighbours among (B, N, C) features: the graph is dynamic."""
    likeness = torch.baddbmm(features.square().sum(dim=-1)[:, None], features, features.transpose(1, 2), beta=-0.5)
    return likeness.topk(count, sorted=False).indices
