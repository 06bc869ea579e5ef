"""From crops to whole objects. Each row of a batch starts with a canonical crop's points, count and sensor."""

import numpy as np
import torch
from torch import Tensor

from spac_core.common.labels import LABELS, ROAD_USERS
from spac_core.geometry.patch_grid import patch_grid
from spac_core.inference.prior import PRIOR_WIDTH
from spac_core.inference.steps.base import Step
from spac_core.inference.steps.fusion import fuse, fused_classes, is_certain, least_confidence, starting_pose
from spac_core.models.generator import ShapeGenerator
from spac_core.models.pose import CanonicalBatch, PoseNet

# With less chance of being something to complete, a crop is rejected before the last stage.
_WORTH_A_LOOK = 0.15
_CAR = (0.1, 0.2, 0.0, 4.4, 1.8, 1.5, 0.3)


class _PoseStep(Step):
    network: PoseNet

    def __init__(self, network: PoseNet) -> None:
        super().__init__()
        self.network, self.about = network, {"input_points": network.points}

    def example(self, size: int) -> list[np.ndarray]:
        prior = [*_CAR, *np.ones(PRIOR_WIDTH - 9), 0.4, 0]
        return [_example_rows(size, self.network.points, prior), np.ones(len(LABELS), np.float32)]


class Glance(_PoseStep):
    def forward(self, rows: Tensor, wanted: Tensor) -> tuple[Tensor, ...]:
        """All stages but the last. Rows end with a prior, and `wanted` is 1 for each of LABELS that can be completed.

        Returns the class logits of each crop alone, whether it is worth the last stage, and the pose to start that in.
        """
        crops, priors = _unpack(rows, self.network.points)
        if len(self.network.stages) == 1:
            return 0 * priors[:, : len(LABELS)], priors[:, -1] > -wanted.amax() - 1, 0 * priors[:, :7]
        early = self.network(crops, stages=slice(-1))[-1]
        chance = (fused_classes(early.classes, priors).softmax(dim=1) * wanted).sum(dim=1)
        return early.classes, is_certain(priors) | (chance >= _WORTH_A_LOOK), starting_pose(early, priors)


class Locate(_PoseStep):
    def example(self, size: int) -> list[np.ndarray]:
        rows, wanted = super().example(size)
        return [np.hstack([rows, np.tile(_CAR, (size, 1))], dtype=np.float32), wanted]

    def forward(self, rows: Tensor, wanted: Tensor) -> tuple[Tensor, ...]:
        """The last stage and the decision. Rows are those of `Glance`, followed by the pose to start in.

        Returns the class logits of each crop alone, whether it is accepted, and the fields of an `ObjectEstimate`.
        """
        crops, priors = _unpack(rows[:, :-7], self.network.points)
        (last,) = self.network(crops, rows[:, -7:], slice(-1, None))
        classes, (pose, quality, evidence) = fused_classes(last.classes, priors), fuse(last, priors)
        chances = (classes.softmax(dim=1) * wanted.maximum(is_certain(priors)[:, None].float()))[:, : len(ROAD_USERS)]
        label, confidence = chances.argmax(dim=1), chances.sum(dim=1) * quality
        accepted = is_certain(priors) | (confidence >= least_confidence(priors))
        return last.classes, accepted, label, confidence, evidence, torch.cat([pose, classes, quality[:, None]], dim=1)


class Generate(Step):
    def __init__(self, network: ShapeGenerator) -> None:
        super().__init__()
        assert isinstance(network, torch.nn.Module)
        self.network, self._generate = network, network.generate
        self.about = {name: getattr(network, name) for name in ("input_points", "completes", "points_per_sample")}
        self.about["part_names"] = getattr(network, "part_names", ())

    def example(self, size: int) -> list[np.ndarray]:
        return [
            _example_rows(size, self.about["input_points"], [*_CAR, *np.eye(len(LABELS))[0], 0.8]),
            patch_grid(size),
        ]

    def forward(self, rows: Tensor, samples: Tensor) -> tuple[Tensor, ...]:
        """Rows end with an estimate's `situation`. Returns the fields of an `ObjectShape`, less parts that it lacks."""
        crops, situation = _unpack(rows, self.about["input_points"])
        pose, classes, quality = situation.split([7, len(LABELS), 1], dim=1)
        return tuple(
            field for field in self._generate(crops, pose, classes, quality[:, 0], samples) if field is not None
        )


def _unpack(rows: Tensor, count: int) -> tuple[CanonicalBatch, Tensor]:
    end = 3 * count
    return CanonicalBatch(rows[:, :end].reshape(-1, count, 3), rows[:, end], rows[:, end + 1 : end + 4]), rows[
        :, end + 4 :
    ]


def _example_rows(size: int, count: int, ending: list[float]) -> np.ndarray:
    rng = np.random.default_rng(size)
    points = rng.uniform(-0.5, 0.5, (size, count, 3)) * _CAR[3:6]
    return np.hstack([points.reshape(size, -1), np.tile([count, -12, 0, 1, *ending], (size, 1))], dtype=np.float32)
