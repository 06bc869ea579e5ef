"""SPoVT's modules together. Shapes have x to the front, y to the left and z up, and lie within about 1 of 0."""

import math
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
        self.points_per_pass = config.pass_points * (1 + config.mirror)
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
        context = torch.stack([context] * self.subsets, dim=1).flatten(0, 1)
        code = self.encoder(subsets, self.labeller(subsets, context).argmax(dim=-1), context)
        shares = code.shares.reshape(-1, self.subsets, self.encoder.parts).mean(dim=1)
        shares = shares * (shares >= self.config.least_share)
        shares = shares / shares.sum(dim=1, keepdim=True)
        return code._replace(shares=torch.stack([shares] * self.subsets, dim=1).flatten(0, 1))

    def draw(self, shares: Tensor, shifts: Tensor) -> tuple[Tensor, Tensor]:
        """The (B, M) parts and (B, M, L) latents of passes, from (B, P) shares and (B, 1 + L) shifts of the lattice."""
        uniform = _fraction(self.lattice + shifts[:, None]).clamp(1e-3, 1 - 1e-3)
        parts = (uniform[..., :1] > shares.cumsum(dim=1)[:, None, :-1]).sum(dim=-1)
        return parts, _normal_quantile(uniform[..., 1:])

    def coarse(self, code: Code, parts: Tensor, latents: Tensor) -> Tensor:
        points = self.decoder(code, parts, latents)
        return fold(points) if self.config.mirror else points

    def sample(self, code: Code, count: int) -> PartCloud:
        """Pool passes over what `encode` gave, until each object has `count` points. More only add to fewer."""
        turns = torch.arange(max(1, -(-count // self.points_per_pass)), device=code.points.device)
        room = _CPU_PASSES if turns.is_cpu else _GPU_PASSES
        pieces = [self.decode(code, some) for some in turns.split(max(1, room * self.subsets // len(code.points)))]
        return PartCloud._make(torch.cat(column, dim=1)[:, :count] for column in zip(*pieces, strict=True))

    def decode(self, code: Code, turns: Tensor) -> PartCloud:
        """The passes with these (G,) numbers, for each object."""
        seen = code.points.reshape(-1, self.config.input_points, 3)
        owners = torch.arange(seen.shape[0], device=turns.device)[:, None] + 0 * turns
        owners, turns = owners.flatten(), (0 * owners + turns).flatten()
        some = code.select(owners * self.subsets + turns % self.subsets)
        parts, latents = self.draw(some.shares, _fraction((turns[:, None] + 1) * self.stride))
        points, certainty = self.refiner(some, self.coarse(some, parts, latents), parts, seen[owners])
        if self.config.mirror:
            x, y, z = points.unbind(dim=-1)
            points = torch.stack([x, y, z, x, -y, z], dim=-1)
            parts, certainty = torch.stack([parts, parts], dim=-1), torch.stack([certainty, certainty], dim=-1)
        objects = seen.shape[0]
        return PartCloud(points.reshape(objects, -1, 3), parts.reshape(objects, -1), certainty.reshape(objects, -1))


def _fraction(values: Tensor) -> Tensor:
    return values - values.floor()


def _normal_quantile(chances: Tensor) -> Tensor:
    """From 0.001 to 0.999, by Winitzki's approximation and two Newton steps: ONNX has `erf`, but not its inverse."""
    wanted = 2 * chances - 1
    logarithm = (1 - wanted * wanted).log()
    middle = 2 / (math.pi * 0.147) + logarithm / 2
    root = wanted.sign() * ((middle * middle - logarithm / 0.147).sqrt() - middle).clamp(min=0).sqrt()
    for _ in range(2):
        root = root - (root.erf() - wanted) * (root * root).exp() * (math.sqrt(math.pi) / 2)
    return root * math.sqrt(2)
