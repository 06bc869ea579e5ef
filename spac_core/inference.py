"""Running the LiDAR model over views, in batches, on a device."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from spac_core.geometry.boxes import Box
from spac_core.geometry.view import View
from spac_core.labels import LABELS, VEHICLES
from spac_core.models.lidar import LidarModel
from spac_core.models.pose import Views

# Chances of being a vehicle: below the first, the small first stage ends it; the second decides.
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


def choose_device(device: str | torch.device | None) -> torch.device:
    """The named device, checked; None or "auto" is CUDA where there is one."""
    if device in (None, "auto", ""):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = str(device).partition(":")
    if kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
        raise ValueError(f"unknown device {str(device)!r}: use auto, cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"device {device} was asked for, but torch sees {torch.cuda.device_count()} GPUs: use cpu or auto"
        )
    return torch.device(str(device))


class LidarInference:
    def __init__(self, model: LidarModel, device: torch.device) -> None:
        self.model, self.device = model.to(device).eval(), device
        self.input_points = model.config.shape.input_points
        self._wanted = torch.tensor([label in VEHICLES for label in LABELS], device=device)

    @torch.inference_mode()
    def __call__(self, views: Sequence[View], boxes: Sequence[Box | None], points: int) -> list[Finding | None]:
        """For each view the object found, or None."""
        passes = (slice(start, start + _VIEWS_PER_PASS) for start in range(0, len(views), _VIEWS_PER_PASS))
        return [finding for some in passes for finding in self._find(views[some], boxes[some], points)]

    def _find(self, views: Sequence[View], boxes: Sequence[Box | None], points: int) -> list[Finding | None]:
        batch = Views(*(self._upload([getattr(view, name) for view in views]) for name in Views._fields))
        given = self._upload(
            [np.zeros(7) if box is None else view.pose_of(box) for view, box in zip(views, boxes, strict=True)]
        )
        rows, pose, classes, quality = self._recognise(batch, given)
        chances = classes.softmax(dim=1) * self._wanted
        labels, confidences = chances.argmax(dim=1).tolist(), (chances.sum(dim=1) * quality).tolist()

        findings: list[Finding | None] = [None] * len(views)
        step = max(1, _POINTS_PER_PASS[self.device.type] // max(points, 2048))
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            prediction, interface = self.model.generate(
                batch.select(rows[some]), pose[some], classes[some], quality[some], points
            )
            outputs = (rows[some], pose[some], prediction.generated, prediction.certainty.sigmoid(), interface)
            for i, (row, place, generated, certainty, edge) in enumerate(
                zip(*(t.cpu().numpy() for t in outputs), strict=True), start
            ):
                view = views[row]
                box = boxes[row] or view.box_at(place)
                generated = generated @ view.rotation.T + view.origin
                findings[row] = Finding(
                    LABELS[labels[i]], box, confidences[i], generated, certainty, view.indices[edge]
                )
        return findings

    def _recognise(self, batch: Views, given: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The rows that are objects, with their poses, class logits and expected IoU. `given` is zero without a box."""
        has_box = given[:, 3] > 0
        (first,) = self.model.pose(batch, stages=slice(1))
        rows = (has_box | (self._chance(first.classes) >= _WORTH_A_LOOK)).nonzero()[:, 0]
        has_box, given = has_box[rows], given[rows]
        start = torch.where(has_box[:, None], given, first.pose[rows])
        last = self.model.pose(batch.select(rows), start, slice(1, None))[-1]
        pose = torch.where(has_box[:, None], given, last.pose)
        quality = torch.where(has_box, 1.0, last.quality.sigmoid())
        kept = has_box | (self._chance(last.classes) >= _RECOGNISED)
        return rows[kept], pose[kept], last.classes[kept], quality[kept]

    def _chance(self, classes: Tensor) -> Tensor:
        return (classes.softmax(dim=1) * self._wanted).sum(dim=1)

    def _upload(self, rows: Sequence[object]) -> Tensor:
        return torch.from_numpy(np.array(rows, dtype=np.float32)).to(self.device)
