"""From views to findings: the pose stage, and then a shaper for what it recognises."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from spac_core.geometry.boxes import Box
from spac_core.geometry.view import View
from spac_core.inference.prior import Prior, fuse, is_certain, prior_row, starting_pose
from spac_core.labels import LABELS, ROAD_USERS
from spac_core.models.pose import PoseNet, Views
from spac_core.models.shaper import Shaper

# Chances of being something to complete: below the first, the small first stage ends it; the second decides.
_WORTH_A_LOOK, _RECOGNISED = 0.02, 0.5
# Generated points in one pass: on the CPU, what keeps the layers in the cache.
_POINTS_PER_PASS = {"cpu": 16 * 2048, "cuda": 512 * 2048}
_VIEWS_PER_PASS = 256


@dataclass(frozen=True, eq=False)
class Finding:
    """A recognised object, in metres in its crop's frame."""

    label: str
    box: Box
    confidence: float
    points: np.ndarray
    """(M, 3) generated."""
    point_confidence: np.ndarray
    interface: np.ndarray
    """Indices into the points that the view was made from."""
    parts: np.ndarray | None
    """(K + M,) of the view's points, and then of the generated ones."""


class Inference:
    def __init__(self, pose: PoseNet, shaper: Shaper, device: torch.device) -> None:
        """Both networks are already on the device."""
        self.pose, self.shaper, self.device = pose, shaper, device
        self.input_points = max(pose.points, shaper.input_points)
        self._wanted = torch.tensor([label in shaper.completes for label in LABELS], device=device)

    def warm_up(self) -> None:
        """Prepare now what the first calls would otherwise wait for."""

    @torch.inference_mode()
    def __call__(self, views: Sequence[View], priors: Sequence[Prior | None], points: int) -> list[Finding | None]:
        """For each view the object found, or None."""
        passes = (slice(start, start + _VIEWS_PER_PASS) for start in range(0, len(views), _VIEWS_PER_PASS))
        return [finding for some in passes for finding in self._find(views[some], priors[some], points)]

    def _find(self, views: Sequence[View], priors: Sequence[Prior | None], points: int) -> list[Finding | None]:
        batch = Views(*(self._upload([getattr(view, name) for view in views]) for name in Views._fields))
        known = self._upload([prior_row(prior, view) for view, prior in zip(views, priors, strict=True)])
        rows, pose, classes, quality = self._recognise(batch, known)
        chances = classes.softmax(dim=1)[:, : len(ROAD_USERS)]
        labels, confidences = chances.argmax(dim=1).tolist(), (chances.sum(dim=1) * quality).tolist()

        findings: list[Finding | None] = [None] * len(views)
        step = max(1, _POINTS_PER_PASS[self.device.type] // max(points, 2048))
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            shapes = self.shaper.generate(batch.select(rows[some]), pose[some], classes[some], quality[some], points)
            columns = [[None] * step if t is None else t.cpu().numpy() for t in (rows[some], pose[some], *shapes)]
            for i, (row, place, generated, certainty, edge, parts) in enumerate(zip(*columns, strict=False), start):
                view = views[row]
                generated = generated @ view.rotation.T + view.origin
                findings[row] = Finding(
                    LABELS[labels[i]],
                    view.box_at(place),
                    confidences[i],
                    generated,
                    certainty,
                    view.indices[edge],
                    parts,
                )
        return findings

    def _recognise(self, batch: Views, priors: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The rows that are objects, with their poses, class logits and expected IoU."""
        (first,) = self.pose(batch, stages=slice(1))
        rows = (is_certain(priors) | (self._chance(first.classes) >= _WORTH_A_LOOK)).nonzero()[:, 0]
        batch, start, priors = batch.select(rows), starting_pose(first, priors)[rows], priors[rows]
        pose, classes, quality = fuse(self.pose(batch, start, slice(1, None))[-1], priors, batch)
        kept = is_certain(priors) | (self._chance(classes) >= _RECOGNISED)
        return rows[kept], pose[kept], classes[kept], quality[kept]

    def _chance(self, classes: Tensor) -> Tensor:
        return (classes.softmax(dim=1) * self._wanted).sum(dim=1)

    def _upload(self, rows: Sequence[object]) -> Tensor:
        return torch.from_numpy(np.array(rows, dtype=np.float32)).to(self.device)
