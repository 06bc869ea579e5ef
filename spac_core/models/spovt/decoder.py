"""From prototypes and latents to points: the coarse decoder, and the refiner."""

import torch
from torch import Tensor, nn

from spac_core.geometry.neighbours import nearest_point
from spac_core.geometry.sampling import take
from spac_core.models.layers import ExactLinear, mlp, split_last
from spac_core.models.spovt.config import SpovtConfig
from spac_core.models.spovt.encoder import Code
from spac_core.models.spovt.layers import POSITION_WIDTH, Layer, fold, layers, position_features

_OFFSET_UNIT = 0.1


class Head(nn.Module):
    """A layer of attention to the encoder's points, and then each token's outputs."""

    def __init__(self, config: SpovtConfig, outputs: int) -> None:
        super().__init__()
        self.layer, self.norm = Layer(config), nn.LayerNorm(config.width)
        self.out = ExactLinear(config.width, outputs)

    def forward(self, tokens: Tensor, code: Code) -> Tensor:
        return self.out(self.norm(self.layer(tokens, code.features)))


class CoarseDecoder(nn.Module):
    def __init__(self, config: SpovtConfig) -> None:
        super().__init__()
        self.embed = mlp(config.width, config.mlp_ratio * config.width, config.width)
        self.layers, self.head = layers(config, config.decoder_layers), Head(config, 3)

    def forward(self, code: Code, parts: Tensor, latents: Tensor) -> Tensor:
        """(B, M, 3) a point for each of the (B, M) parts and (B, M, L) latents."""
        prototypes = split_last(take(code.prototypes, parts), int(code.prototypes.shape[2]) // int(latents.shape[2]))
        tokens = (prototypes + prototypes.abs() * latents[:, :, None]).flatten(2)
        return 0.5 * self.head(self.layers(self.embed(tokens)), code)


class Refiner(nn.Module):
    def __init__(self, config: SpovtConfig) -> None:
        super().__init__()
        self.anchors, self.mirror = config.anchor_points, config.mirror
        self.embed = mlp(POSITION_WIDTH + 4, config.width, config.width)
        self.prototype = nn.Linear(config.width, config.width)
        self.layers, self.head = layers(config, config.refiner_layers), Head(config, 4)

    def forward(self, code: Code, coarse: Tensor, parts: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        """Move (B, M, 3) coarse points of (B, M) parts, beside all the (B, K, 3) points that were seen.

        Returns the points, and the (B, M) logits that they lie on the surface.
        """
        anchors = code.points[:, : self.anchors]
        if self.mirror:
            anchors, seen = fold(anchors), fold(seen)
        # Attention finds a point's nearest seen neighbour only after long training, so it is told.
        gap = take(seen, nearest_point(coarse, seen)) - coarse
        generated = torch.cat([(gap / _OFFSET_UNIT).tanh(), torch.ones_like(gap[..., :1])], dim=-1)
        flags = torch.cat([generated, generated.new_zeros(gap.shape[0], self.anchors, 4)], dim=1)
        tokens = self.embed(torch.cat([position_features(torch.cat([coarse, anchors], dim=1)), flags], dim=-1))
        tokens = tokens + take(self.prototype(code.prototypes), torch.cat([parts, code.parts[:, : self.anchors]], 1))
        offset, certainty = self.head(self.layers(tokens)[:, : int(coarse.shape[1])], code).split([3, 1], dim=-1)
        return coarse + _OFFSET_UNIT * offset, certainty[..., 0]
