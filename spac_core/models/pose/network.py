"""A cascade of PointNets, each working in the frame that the one before it found."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from spac_core.common.labels import ORIGINAL_LABELS
from spac_core.common.settings import Settings
from spac_core.geometry.poses import into_pose, out_of_pose
from spac_core.geometry.sampling import take
from spac_core.models.classes import ClassMap, ClassNames
from spac_core.models.layers import max_pool, mlp

AXES = 6
"""Guesses at the direction of the long axis. Each has a box of its own, so rival hypotheses are never averaged."""
_PER_AXIS = 16


class PoseConfig(Settings):
    labels: ClassNames = ORIGINAL_LABELS
    """The classes, in the order of the network's outputs."""
    points: PositiveInt = 128
    widths: tuple[int, ...] = (64, 128, 128)
    """One for each stage."""
    early_points: PositiveInt | None = None
    """Of the stages before the last; by default `points`."""
    head_width: PositiveInt = 384


class CanonicalBatch(NamedTuple):
    """A batch of `geometry.canonical.CanonicalCrop`, in metres in the canonical frame."""

    points: Tensor
    """(B, K, 3)"""
    distinct: Tensor
    """(B,)"""
    sensor: Tensor
    """(B, 3)"""

    def coarseness(self) -> Tensor:
        """(B, 2) range and point count, which say how coarse the scan is. The sensor's height is never an input."""
        return torch.stack([self.sensor.norm(dim=1).clamp(2, 100) / 20, self.distinct / 64], dim=1).log()

    def select(self, rows: Tensor | slice) -> CanonicalBatch:
        return CanonicalBatch(*(values[rows] for values in self))


class Estimate(NamedTuple):
    """One stage's output. Poses are centre, size and yaw in the canonical frame."""

    classes: Tensor
    """(B, len(LABELS)) logits."""
    quality: Tensor
    """(B,) logit of the IoU expected between `pose` and the truth."""
    axes: Tensor
    """(B, AXES) logits."""
    backwards: Tensor
    """(B, AXES) logits that the front is at the other end of each guess."""
    guesses: Tensor
    """(B, AXES, 7)"""
    spreads: Tensor
    """(B, AXES, 7) the absolute error to expect of each guess: in metres for its faces at +x, +y, +z, -x, -y and -z
    (before it is turned to face forwards), and then in radians for its yaw."""
    frame_yaw: Tensor
    """(B,) the direction of the first axis."""
    pose: Tensor
    """(B, 7) the best guess, facing forwards; without gradient."""


class PoseStage(nn.Module):
    def __init__(self, width: int, head_width: int, labels: tuple[str, ...]) -> None:
        super().__init__()
        self.classes, self._outputs = ClassMap(labels), [len(labels), 1, _PER_AXIS * AXES]
        self.local = mlp(8, width // 2, width)
        self.own, self.whole = nn.Linear(width, width), mlp(width, width, width)
        self.lift = nn.Linear(width, 2 * width)
        self.norm = nn.LayerNorm(4 * width)
        self.head = mlp(4 * width, head_width, head_width, sum(self._outputs))

    def forward(self, crops: CanonicalBatch, frame: Tensor) -> Estimate:
        """Estimate the crops in the (B, 7) poses `frame`."""
        points, sensor = into_pose(crops.points, frame), into_pose(crops.sensor[:, None], frame)
        coarseness = crops.coarseness()[:, None].expand(-1, points.shape[1], -1)
        inputs = [points, 2 * normalize(points - sensor, dim=-1), coarseness]

        hidden, last = self.local[:-1](torch.cat(inputs, dim=-1)), self.local[-1]
        assert isinstance(last, nn.Linear)
        # No ReLU parts these two layers, so they are one, whose input is half as wide. Biases wait for the pooling.
        outline = max_pool(linear(hidden, last.weight), dim=1) + last.bias
        shared = linear(last.bias, self.own.weight, self.own.bias) + self.whole(outline)
        informed = (linear(hidden, self.own.weight @ last.weight) + shared[:, None]).relu_()
        lifted = max_pool(linear(informed, self.lift.weight), dim=1) + self.lift.bias
        pooled = torch.cat([outline, informed.mean(dim=1), lifted], dim=1)
        outputs = self.head(self.norm(pooled)).float()
        classes, quality, per_axis = outputs.split(self._outputs, dim=1)
        return _decode(self.classes(classes), quality[:, 0], per_axis.reshape(-1, AXES, _PER_AXIS), frame)


def _decode(classes: Tensor, quality: Tensor, per_axis: Tensor, frame: Tensor) -> Estimate:
    axes, backwards = per_axis[..., 0], per_axis[..., 1]
    centres = out_of_pose(per_axis[..., 2:5], frame)
    sizes = 2 * (0.5 * per_axis[..., 5:8]).clamp(-3, 3).exp()
    yaws = frame[:, 6:] + (torch.arange(AXES, device=axes.device) + per_axis[..., 8]) * (math.pi / AXES)
    guesses = torch.cat([centres, sizes, yaws[..., None]], dim=-1)
    spreads = (per_axis[..., 9:].clamp(-4, 3) - 1.5).exp()

    facing = torch.cat([centres, sizes, (yaws + math.pi * (backwards > 0))[..., None]], dim=-1).detach()
    pose = take(facing, axes.argmax(dim=1))
    return Estimate(classes, quality, axes, backwards, guesses, spreads, frame[:, 6], pose)


class PoseNet(nn.Module):
    def __init__(self, config: PoseConfig) -> None:
        super().__init__()
        self.config, self.points = config, config.points
        self.stages = nn.ModuleList(PoseStage(width, config.head_width, config.labels) for width in config.widths)

    def forward(
        self, crops: CanonicalBatch, start: Tensor | None = None, stages: slice = slice(None)
    ) -> list[Estimate]:
        """The estimates of some `stages`, of which the first works in the (B, 7) poses `start`, if any."""
        frame = crops.points.new_zeros(crops.points.shape[0], 7) if start is None else start
        estimates = []
        for stage in list(self.stages)[stages]:
            count = self.points if stage is self.stages[-1] else self.config.early_points or self.points
            estimates.append(stage(crops._replace(points=crops.points[:, :count]), frame))
            frame = estimates[-1].pose
        return estimates
