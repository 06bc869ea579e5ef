"""From labelled points to a prototype and a share for each part."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from spac_core.models.layers import max_pool, mlp
from spac_core.models.spovt.config import SpovtConfig
from spac_core.models.spovt.layers import POSITION_WIDTH, Layer, layers, one_hot, position_features


class Code(NamedTuple):
    """What the encoder makes of B subsets of N points, with P parts."""

    prototypes: Tensor
    """(B, P, W)"""
    shares: Tensor
    """(B, P) of the whole object's points."""
    features: Tensor
    """(B, N, W)"""
    points: Tensor
    """(B, N, 3)"""
    parts: Tensor
    """(B, N)"""

    def select(self, rows: Tensor | slice) -> Code:
        return Code(*(values[rows] for values in self))


class PartEncoder(nn.Module):
    def __init__(self, config: SpovtConfig, parts: int, context_width: int) -> None:
        super().__init__()
        width, self.parts = config.width, parts
        self.embed = mlp(POSITION_WIDTH + parts, width, width)
        self.tokens = nn.Parameter(0.5 * torch.randn(parts, width))
        self.outline = mlp(2 * width + parts + context_width, 2 * width, width)
        self.layers, self.within_parts = layers(config, config.encoder_layers), Layer(config)
        self.norm = nn.LayerNorm(width)
        self.ratio_predictor = mlp(width, width, 1)

    def forward(self, points: Tensor, parts: Tensor, context: Tensor) -> Code:
        """Encode (B, N, 3) points with their (B, N) parts, and (B, C) context."""
        members = one_hot(parts, self.parts)
        features = self.embed(torch.cat([position_features(points), members], dim=-1))
        tokens = self.layers(torch.cat([self._part_tokens(features, members, context), features], dim=1))
        owners = torch.cat([torch.arange(self.parts, device=parts.device).expand(parts.shape[0], -1), parts], dim=1)
        tokens = self.norm(self.within_parts(tokens, allowed=owners[:, :, None] == owners[:, None]))
        prototypes, features = tokens[:, : self.parts], tokens[:, self.parts :]
        return Code(
            prototypes, self.ratio_predictor(prototypes)[..., 0].float().softmax(dim=1), features, points, parts
        )

    def _part_tokens(self, features: Tensor, members: Tensor, context: Tensor) -> Tensor:
        """(B, P, W). Attention is slow to learn extents and cannot count, so the tokens start with both."""
        own = max_pool(features[:, None] * members.transpose(1, 2)[..., None], dim=2).relu()
        whole = torch.cat([max_pool(own, dim=1), 4 * members.mean(dim=1), context], dim=1)
        return self.tokens + self.outline(torch.cat([own, whole[:, None].expand(-1, self.parts, -1)], dim=-1))


class Posterior(nn.Module):
    """The semantic VAE's heads, one for each part."""

    def __init__(self, config: SpovtConfig, parts: int) -> None:
        super().__init__()
        self.parts, self.heads = parts, nn.Linear(config.width, 2 * parts * config.latent_width)

    def forward(self, code: Code) -> tuple[Tensor, Tensor]:
        """The (B, N, L) mean and log spread of each input point's latent."""
        every = self.heads(code.features).float().unflatten(-1, (self.parts, -1))
        mean, log_spread = (every * one_hot(code.parts, self.parts)[..., None]).sum(dim=2).chunk(2, dim=-1)
        return mean, (log_spread - 1).clamp(-6, 2)
