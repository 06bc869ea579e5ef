"""From a batch of canonical crops to whole objects, on tensors: the pose stage, and then a generator for what it recognises."""

from typing import NamedTuple

import torch
from torch import Tensor

from spac_core.common.labels import LABELS, ROAD_USERS
from spac_core.inference.prior import fuse, is_certain, known_classes, starting_pose
from spac_core.models.generator import ShapeGenerator, Shapes
from spac_core.models.linear import round_batch
from spac_core.models.pose import CanonicalBatch, PoseNet

# Chances of being something to complete: below the first, an early stage ends it; the second decides at the last.
_WORTH_A_LOOK, _RECOGNISED = 0.02, 0.5
# Generated points in one pass of the generator: on the CPU, what keeps the layers in the cache.
_POINTS_PER_CPU_PASS, _POINTS_PER_GPU_PASS = 32 * 2048, 512 * 2048


class Objects(NamedTuple):
    """What was recognised in a batch, in metres in each canonical crop's frame."""

    rows: Tensor
    """(R,) which canonical crop each is, or -1 for a row that is only there to keep the size fixed."""
    pose: Tensor
    """(R, 7)"""
    label: Tensor
    """(R,) indices into LABELS."""
    confidence: Tensor
    """(R,) the IoU to expect, counting a thing that is no road user as 0."""
    evidence: Tensor
    """(R, E) what the canonical crop alone said, as `prior.fuse` gives it."""
    points: Tensor
    point_confidence: Tensor
    interface: Tensor
    parts: Tensor | None
    """These four are `Shapes`."""


class Networks:
    def __init__(self, pose: PoseNet, generator: ShapeGenerator, device: torch.device) -> None:
        """Both are already on the device."""
        self.pose, self.generator, self.device = pose, generator, device
        self.input_points = max(pose.points, generator.input_points)
        self._wanted = torch.tensor([float(label in generator.completes) for label in LABELS], device=device)

    def __call__(self, batch: Tensor, points: int, fixed: bool = False) -> Objects | None:
        """Each row of `batch` is a canonical crop's points, distinct count and sensor, and then its prior.

        With `fixed`, every row goes through every network, so that the host never waits for the device.
        """
        keep = _marked if fixed else _chosen
        rows, start = torch.arange(len(batch), device=self.device), None
        rows, batch = keep(rows >= 0, rows, batch)
        for stage in range(len(self.pose.stages) - 1):
            crops, priors = self._unpack(batch)
            (early,) = self.pose(crops, start, slice(stage, stage + 1))
            promising = is_certain(priors) | (self._chance(early.classes + known_classes(priors)) >= _WORTH_A_LOOK)
            rows, batch, start = keep(promising, rows, batch, starting_pose(early, priors))
            if not len(rows):
                return None

        crops, priors = self._unpack(batch)
        pose, classes, quality, evidence = fuse(self.pose(crops, start, slice(-1, None))[0], priors, crops)
        recognised = is_certain(priors) | (self._chance(classes) >= _RECOGNISED)
        rows, batch, pose, classes, quality, evidence = keep(recognised, rows, batch, pose, classes, quality, evidence)
        if not len(rows):
            return None

        chances = classes.softmax(dim=1)[:, : len(ROAD_USERS)]
        shapes = self._generate(self._unpack(batch)[0], pose, classes, quality, points)
        return Objects(rows, pose, chances.argmax(dim=1), chances.sum(dim=1) * quality, evidence, *shapes)

    def _generate(self, crops: CanonicalBatch, pose: Tensor, classes: Tensor, quality: Tensor, points: int) -> Shapes:
        room = _POINTS_PER_CPU_PASS if pose.is_cpu else _POINTS_PER_GPU_PASS
        step = max(1, room // max(points, 8 * self.input_points))
        passes = [
            self.generator.generate(crops.select(some), pose[some], classes[some], quality[some], points)
            for some in (slice(start, start + step) for start in range(0, len(pose), step))
        ]
        if len(passes) == 1:
            return passes[0]
        return Shapes._make(None if column[0] is None else torch.cat(column) for column in zip(*passes, strict=True))

    def _unpack(self, batch: Tensor) -> tuple[CanonicalBatch, Tensor]:
        end = 3 * self.input_points
        crops = CanonicalBatch(batch[:, :end].unflatten(1, (-1, 3)), batch[:, end], batch[:, end + 1 : end + 4])
        return crops, batch[:, end + 4 :]

    def _chance(self, classes: Tensor) -> Tensor:
        return classes.softmax(dim=1) @ self._wanted


def _marked(wanted: Tensor, rows: Tensor, *tensors: Tensor) -> list[Tensor]:
    """Everything, with -1 for the rows that are not wanted."""
    return [torch.where(wanted, rows, -1), *tensors]


def _chosen(wanted: Tensor, rows: Tensor, *tensors: Tensor) -> list[Tensor]:
    """The rows that are wanted, and on the CPU as many repeats, numbered -1, as make a round batch."""
    chosen = (wanted & (rows >= 0)).nonzero()[:, 0]
    size = round_batch(len(chosen)) if rows.is_cpu else len(chosen)
    if len(chosen) == size == len(rows):
        return [rows, *tensors]
    repeats = chosen[: size - len(chosen)]
    filled = torch.cat([chosen, repeats])
    return [torch.cat([rows[chosen], torch.full_like(repeats, -1)]), *(tensor[filled] for tensor in tensors)]
