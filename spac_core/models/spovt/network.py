"""SPoVT's modules together. Shapes have x to the front, y to the left and z up, and lie within about 1 of 0."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.quasirandom import SobolEngine

from spac_core.models.spovt.config import SpovtConfig
from spac_core.models.spovt.decoder import CoarseDecoder, Refiner
from spac_core.models.spovt.encoder import Code, PartEncoder, Posterior
from spac_core.models.spovt.labeller import Labeller
from spac_core.models.spovt.layers import fold

# Passes of all objects that run at once: on the CPU, what stays in the cache.
_CPU_PASSES, _GPU_PASSES = 16, 1024


class PartCloud(NamedTuple):
    points: Tensor
    """(B, M, 3)"""
    parts: Tensor
    """(B, M)"""
    certainty: Tensor
    """(B, M) logits that each point lies on the surface."""


class Spovt(nn.Module):
    lattice: Tensor
    stride: Tensor

    def __init__(self, config: SpovtConfig, parts: int, context_width: int = 0) -> None:
        super().__init__()
        self.config, self.subsets = config, config.input_points // config.subset_points
        self.labeller, self.encoder = Labeller(config, parts, context_width), PartEncoder(config, parts, context_width)
        self.posterior = Posterior(config, parts)
        self.decoder, self.refiner = CoarseDecoder(config), Refiner(config)
        # A pass's noise is one even lattice, shifted: that leaves fewer gaps than independent draws.
        dimensions, seeded = 1 + config.latent_width, torch.Generator().manual_seed(0)
        self.register_buffer("lattice", SobolEngine(dimensions).draw(config.pass_points), persistent=False)
        self.register_buffer("stride", torch.rand(dimensions, generator=seeded), persistent=False)

    def encode(self, points: Tensor, context: Tensor) -> Code:
        """Label and encode (B, input_points, 3) clouds with (B, C) context. Row b * subsets + s is b's subset s."""
        subsets = points.reshape(-1, self.config.subset_points, 3)
        context = context.repeat_interleave(self.subsets, dim=0)
        code = self.encoder(subsets, self.labeller(subsets, context).argmax(dim=-1), context)
        shares = code.shares.unflatten(0, (-1, self.subsets)).mean(dim=1)
        shares = shares * (shares >= self.config.least_share)
        return code._replace(shares=(shares / shares.sum(dim=1, keepdim=True)).repeat_interleave(self.subsets, dim=0))

    def draw(self, shares: Tensor, shifts: Tensor) -> tuple[Tensor, Tensor]:
        """The (B, M) parts and (B, M, L) latents of passes, from (B, P) shares and (B, 1 + L) shifts of the lattice."""
        uniform = (self.lattice + shifts[:, None]).frac().clamp(1e-3, 1 - 1e-3)
        parts = (uniform[..., :1] > shares.cumsum(dim=1)[:, None, :-1]).sum(dim=-1)
        return parts, (2 * uniform[..., 1:] - 1).erfinv() * 2**0.5

    def coarse(self, code: Code, parts: Tensor, latents: Tensor) -> Tensor:
        points = self.decoder(code, parts, latents)
        return fold(points) if self.config.mirror else points

    def sample(self, code: Code, count: int) -> PartCloud:
        """Pool passes over what `encode` gave, until each object has `count` points. More only add to fewer."""
        config, device, objects = self.config, code.points.device, len(code.points) // self.subsets
        passes = max(1, -(-count // (config.pass_points * (1 + config.mirror))))
        seen, pieces = code.points.reshape(objects, -1, 3), []
        for jobs in torch.arange(objects * passes, device=device).split(_CPU_PASSES if seen.is_cpu else _GPU_PASSES):
            owners, turns = jobs // passes, jobs % passes
            some = code.select(owners * self.subsets + turns % self.subsets)
            parts, latents = self.draw(some.shares, ((turns[:, None] + 1) * self.stride).frac())
            points, certainty = self.refiner(some, self.coarse(some, parts, latents), parts, seen[owners])
            pieces.append((points, parts, certainty))
        points, parts, certainty = (
            torch.cat(column).unflatten(0, (objects, -1)).flatten(1, 2) for column in zip(*pieces, strict=True)
        )
        if config.mirror:
            x, y, z = points.unbind(dim=-1)
            points = torch.stack([x, y, z, x, -y, z], dim=-1).view(objects, -1, 3)
            parts, certainty = parts.repeat_interleave(2, dim=1), certainty.repeat_interleave(2, dim=1)
        return PartCloud(points[:, :count], parts[:, :count], certainty[:, :count])
