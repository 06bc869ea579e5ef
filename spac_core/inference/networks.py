"""From a batch of crops to whole objects, on tensors: the pose stage, the decision, and the shape generator."""

from typing import NamedTuple

import torch
from torch import Tensor

from spac_core.common.labels import LABELS, ROAD_USERS
from spac_core.inference.prior import fuse, fused_classes, is_certain, least_confidence, starting_pose
from spac_core.models.generator import ShapeGenerator, Shapes
from spac_core.models.linear import round_batch
from spac_core.models.pose import CanonicalBatch, PoseNet

# With less chance of being something to complete, a crop is rejected at an early stage.
_WORTH_A_LOOK = 0.02
# Generated points in one pass of the generator: on the CPU, what keeps the layers in the cache.
_POINTS_PER_CPU_PASS, _POINTS_PER_GPU_PASS = 32 * 2048, 512 * 2048


class Objects(NamedTuple):
    """What was accepted in a batch, in metres in the canonical frame."""

    rows: Tensor
    """(R,) which crop each is, or -1 for a row that is only there to keep the size fixed."""
    pose: Tensor
    """(R, 7)"""
    label: Tensor
    """(R,) indices into LABELS."""
    confidence: Tensor
    """(R,) the IoU to expect, counting a thing that is no road user as 0."""
    evidence: Tensor
    """(R, E) what the crop alone said, as `prior.fuse` gives it."""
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

    def __call__(self, batch: Tensor, points: int, fixed: bool = False) -> tuple[Tensor, Objects | None]:
        """The (B, len(LABELS)) class logits of each crop alone, and the crops that are accepted, if any are.

        Each row of `batch` is a canonical crop's points, distinct count and sensor, and then its prior. With `fixed`,
        every row goes through every network, so that the host never waits for the device.
        """
        keep = _marked if fixed else _chosen
        logits = batch.new_zeros(len(batch) + 1, len(LABELS))  # the last row takes what is numbered -1
        rows, start = torch.arange(len(batch), device=self.device), None
        rows, batch = keep(rows >= 0, rows, batch)
        for stage in range(len(self.pose.stages) - 1):
            crops, priors = self._unpack(batch)
            (early,) = self.pose(crops, start, slice(stage, stage + 1))
            logits[rows] = early.classes
            chance = fused_classes(early.classes, priors).softmax(dim=1) @ self._wanted
            promising = is_certain(priors) | (chance >= _WORTH_A_LOOK)
            rows, batch, start = keep(promising, rows, batch, starting_pose(early, priors))
            if not len(rows):
                return logits[:-1], None

        crops, priors = self._unpack(batch)
        (last,) = self.pose(crops, start, slice(-1, None))
        logits[rows] = last.classes
        classes, (pose, quality, evidence) = fused_classes(last.classes, priors), fuse(last, priors)
        chances = (classes.softmax(dim=1) * self._wanted.maximum(is_certain(priors)[:, None]))[:, : len(ROAD_USERS)]
        label, confidence = chances.argmax(dim=1), chances.sum(dim=1) * quality
        accepted = is_certain(priors) | (confidence >= least_confidence(priors))
        rows, batch, classes, quality, *fields = keep(
            accepted, rows, batch, classes, quality, pose, label, confidence, evidence
        )
        if not len(rows):
            return logits[:-1], None
        shapes = self._generate(self._unpack(batch)[0], fields[0], classes, quality, points)
        return logits[:-1], Objects._make([rows, *fields, *shapes])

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
