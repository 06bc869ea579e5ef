"""The layers that SPoVT's modules share."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from spac_core.models.layers import mlp, split_last
from spac_core.models.spovt.config import SpovtConfig

_OCTAVES = 3
POSITION_WIDTH = 4 + 6 * _OCTAVES


def position_features(points: Tensor) -> Tensor:
    """(..., 3) -> (..., POSITION_WIDTH). All but the first are the same for a point and its mirror image."""
    folded = fold(points)
    angles = torch.cat([folded * (math.pi * 2**octave) for octave in range(_OCTAVES)], dim=-1)
    return torch.cat([points[..., 1:2], 2 * folded, 0.5 * angles.sin(), 0.5 * angles.cos()], dim=-1)


def fold(points: Tensor) -> Tensor:
    """(..., 3) points, with those at y < 0 mirrored."""
    x, y, z = points.unbind(dim=-1)
    return torch.stack([x, y.abs(), z], dim=-1)


def one_hot(parts: Tensor, count: int) -> Tensor:
    """(...) -> (..., count) floats. Torch's own reads its input on the host, which a CUDA graph cannot."""
    return (parts[..., None] == torch.arange(count, device=parts.device)).float()


class Layer(nn.Module):
    """A pre-norm transformer layer."""

    def __init__(self, config: SpovtConfig) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.merge = nn.Linear(width, width)
        self.mlp = mlp(width, config.mlp_ratio * width, width)

    def forward(self, tokens: Tensor, others: Tensor | None = None, allowed: Tensor | None = None) -> Tensor:
        """(B, N, W) tokens attend to themselves, or to normalised (B, M, W) `others`, where (B, N, M) `allowed`."""
        normed = self.attention_norm(tokens)
        projected = self.query(normed), *self.key_value(normed if others is None else others).chunk(2, dim=-1)
        query, key, value = (split_last(values, self.heads).transpose(1, 2) for values in projected)
        attended = scaled_dot_product_attention(query, key, value, None if allowed is None else allowed[:, None])
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.mlp(self.mlp_norm(tokens))


def layers(config: SpovtConfig, count: int) -> nn.Sequential:
    return nn.Sequential(*(Layer(config) for _ in range(count)))
