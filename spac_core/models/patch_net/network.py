"""The stages of the network, in order."""

from typing import Literal, NamedTuple

import torch
from pydantic import PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn.functional import pad

from spac_core.common.settings import Settings
from spac_core.geometry.poses import exact_product, scaled
from spac_core.geometry.sampling import take
from spac_core.models.layers import ExactLinear, max_pool, mlp
from spac_core.models.patch_net.detector import EdgeDetector
from spac_core.models.patch_net.evidence import MOMENTS, WINDOW, Seen, Window
from spac_core.models.spac_net.ssp import Attention

_TERMS = 6
"""Of a quadratic in two variables."""


class PatchNetConfig(Settings):
    kind: Literal["patches"] = "patches"
    input_points: PositiveInt = 256
    candidates: PositiveInt = 128
    """The first so many points, among which the interface is found."""
    interface_points: PositiveInt = 32
    interface: Literal["edges", "none"] = "edges"
    """With none the edge detector still learns, but the shape does not use it."""
    centres: PositiveInt = 48
    """The first so many points, to which the seeds attend as well as to the interface."""
    seeds: PositiveInt = 64
    patches_per_seed: PositiveInt = 2
    points_per_patch: PositiveInt = 16
    """In training."""
    detector_width: PositiveInt = 48
    width: PositiveInt = 64
    ssp_stages: PositiveInt = 2
    heads: PositiveInt = 2
    mlp_ratio: PositiveInt = 2

    @model_validator(mode="after")
    def _sizes_fit(self) -> "PatchNetConfig":
        if not self.input_points >= self.candidates >= max(self.centres, self.interface_points):
            raise ValueError("sizes must not rise from input_points to candidates to centres and interface_points")
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of the {self.heads} heads")
        return self


class Growth(NamedTuple):
    """In the box's frame, scaled so that the box is the cube from -1 to 1."""

    coarse: Tensor
    """(B, seeds, 3)"""
    generated: Tensor
    """(B, M, 3)"""
    certainty: Tensor
    """(B, M) logits that each generated point is on the surface."""
    interface: Tensor
    """(B, interface_points) indices into the input."""
    edges: Tensor | None
    """(B, candidates) logits that each input point is on the interface, if they can be trained."""


class Supplement(nn.Module):
    """SSP. Each seed is also told what was seen around its present place, and around that place's mirror image."""

    def __init__(self, config: PatchNetConfig) -> None:
        super().__init__()
        width = config.width
        self.embed = nn.Linear(3 + 2 * MOMENTS, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.own, self.cross = Attention(width, width, config.heads), Attention(width, width, config.heads)
        self.mix, self.move = mlp(width, config.mlp_ratio * width, width), ExactLinear(width, 3)

    def forward(self, seeds: Tensor, features: Tensor, evidence: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        features = features + self.embed(torch.cat([seeds, evidence], dim=2))
        features = features + self.cross(self.norms[0](features), memory)
        normed = self.norms[1](features)
        features = features + self.own(normed, normed)
        features = features + self.mix(self.norms[2](features))
        return seeds + 0.1 * self.move(features), features


class PatchNet(nn.Module):
    def __init__(self, config: PatchNetConfig, context_width: int) -> None:
        super().__init__()
        self.config, self.patches = config, config.seeds * config.patches_per_seed
        width, narrow = config.width, config.detector_width
        self.window, self.detector = Window(), EdgeDetector(narrow, context_width)
        self.lift, self.whole = nn.Linear(narrow, width), mlp(width + context_width, 2 * width, width)
        self.memory_norm, self.on_edge = nn.LayerNorm(width), nn.Parameter(0.5 * torch.randn(width))
        self.codes = nn.Parameter(0.5 * torch.randn(config.seeds, width))
        self.source, self.displace = nn.Linear(width, width), ExactLinear(width, 3)
        self.homes = nn.Parameter(torch.rand(config.seeds, 3) * 1.6 - 0.8)
        self.stages = nn.ModuleList(Supplement(config) for _ in range(config.ssp_stages))
        self.norm, self.split = nn.LayerNorm(width), nn.Linear(width, config.patches_per_seed * width)
        self.spread, self.told = ExactLinear(width, 3), nn.Linear(3 + 2 * MOMENTS, width)
        self.fit, self.coefficients = nn.Linear(width, width), ExactLinear(width, 6 + 4 * _TERMS)

    def forward(
        self,
        points: Tensor,
        half: Tensor,
        ray: Tensor,
        context: Tensor,
        places: Tensor,
    ) -> Growth:
        """Complete (B, N, 3) points, farthest first, in the frames of boxes of (B, 1, 3) half sizes.

        They were seen along the (B, 3) unit `ray`. Each patch gets a point at each of the (G, 2) `places`.
        """
        config = self.config
        window = 2 * WINDOW * half.norm(dim=2, keepdim=True)
        # Every box becomes the same cube, so that one shape serves many sizes.
        cube, to_windows = points[:, : config.candidates] / half, half / window
        seen = self.window.seen(points / window)
        described, edges = self.detector(cube, self.window(seen.values[:, : config.candidates, :3], seen), ray, context)
        interface = edges.topk(config.interface_points, dim=1).indices
        seeds, features, memory = self._grow(cube, self.lift(described), interface, context)

        fewer = Seen(seen.keys[..., : config.candidates], seen.values[:, : config.candidates])
        for stage in self.stages:
            evidence = [
                look(seeds.detach() * to_windows, fewer).features for look in (self.window, self.window.mirrored)
            ]
            seeds, features = stage(seeds, features, torch.cat(evidence, dim=2), memory)
        centres, coefficients = self._patches(seeds, features, to_windows, seen)
        return Growth(seeds, *self._fold(centres, coefficients, 1 / to_windows[:, 0], places), interface, edges)

    def _grow(self, cube: Tensor, tokens: Tensor, interface: Tensor, context: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The seeds, each displaced from the stretch of interface that it chooses; their features; and the memory."""
        whole = self.whole(torch.cat([max_pool(tokens, dim=1), context], dim=1))[:, None]
        features, memory = self.codes + whole, tokens[:, : self.config.centres]
        seeds = self.homes + 0.1 * self.displace(features)
        if self.config.interface == "edges":
            edge = take(tokens, interface)
            chosen = (self.source(features) @ edge.transpose(1, 2) / self.config.width**0.5).float().softmax(dim=2)
            features = features + chosen @ edge
            source = exact_product(chosen, take(cube, interface))
            seeds = source + (seeds - source) * (2 + self.displace(features)).sigmoid()
            memory = torch.cat([memory, edge + self.on_edge], dim=1)
        return seeds, features, self.memory_norm(memory)

    def _patches(self, seeds: Tensor, features: Tensor, to_windows: Tensor, seen: Seen) -> tuple[Tensor, Tensor]:
        """(B, P, 3) centres in units of the window, and (B, P, 4 * _TERMS) coefficients of offsets and logits."""
        width, count = self.config.width, self.config.patches_per_seed
        features = self.split(self.norm(features)).reshape(-1, self.patches, width)
        centres = torch.cat([seeds] * count, dim=2).reshape(-1, self.patches, 3) + 0.2 * self.spread(features)
        places = centres * to_windows
        own, image = self.window(places.detach(), seen), self.window.mirrored(places.detach(), seen)
        features = (features + self.told(torch.cat([centres, own.features, image.features], dim=2))).relu()
        pull, mirror_pull, coefficients = self.coefficients(self.fit(features).relu()).split([3, 3, 4 * _TERMS], dim=2)
        # A patch may move onto what was seen, or onto its mirror image, so that the two meet without a step.
        return places + pull * own.shift.tanh() + mirror_pull * image.shift.tanh(), coefficients

    def _fold(self, centres: Tensor, coefficients: Tensor, to_cube: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """(B, G * P, 3) points in the cube, and their (B, G * P) logits. Each patch's first point comes first."""
        u, v, count = places[:, :1], places[:, 1:2], self.patches
        terms = torch.cat([0 * u + 1, 2 * u, 2 * v, u * u - 1 / 3, u * v, v * v - 1 / 3], dim=1)
        by_term = coefficients.reshape(-1, count, _TERMS, 4).transpose(1, 2).reshape(-1, _TERMS * count, 4)
        to_points = pad(to_cube[:, None] * torch.eye(3, device=places.device), (0, 0, 0, 1))
        offsets = exact_product(terms, exact_product(by_term, to_points).reshape(-1, _TERMS, 3 * count))
        points = offsets + scaled(centres, to_cube).reshape(-1, 1, 3 * count)
        logits = exact_product(terms, coefficients[..., 3::4].transpose(1, 2))
        return points.reshape(centres.shape[0], -1, 3), logits.reshape(centres.shape[0], -1)
