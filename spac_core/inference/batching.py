"""From canonical crops on the host to findings on the host."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from spac_core.common.labels import LABELS
from spac_core.common.limits import DEFAULT_POINTS
from spac_core.geometry import kernels
from spac_core.geometry.boxes import Box
from spac_core.geometry.canonical import CanonicalCrop
from spac_core.inference import graphs
from spac_core.inference.networks import Networks
from spac_core.inference.prior import Prior, prior_row
from spac_core.inference.sample import sample_crop
from spac_core.models.generator import ShapeGenerator
from spac_core.models.pose import PoseNet


@dataclass(frozen=True, eq=False)
class ObjectEstimate:
    """A recognised object, in metres in its crop's frame."""

    label: str
    box: Box
    confidence: float
    points: np.ndarray
    """(M, 3) generated."""
    point_confidence: np.ndarray
    interface: np.ndarray
    """Indices into the points that the canonical crop was made from."""
    parts: np.ndarray | None
    """(K + M,) of the canonical crop's points, and then of the generated ones."""
    evidence: np.ndarray
    """What the canonical crop alone said, as `prior.fuse` gives it."""


class Inference:
    def __init__(self, pose: PoseNet, generator: ShapeGenerator, device: torch.device) -> None:
        """Both networks are already on the device."""
        self._networks = Networks(pose, generator, device)
        self.generator, self.device, self.input_points = generator, device, self._networks.input_points
        self.use_graphs = kernels.stay_on(device)
        self._graphs: dict[int, graphs.Graph] = {}
        self._graphed_points = DEFAULT_POINTS
        self._batch_size = graphs.BATCH_SIZES[-1]

    def warm_up(self, points: int = DEFAULT_POINTS) -> None:
        """Capture now the graphs that the first calls would otherwise wait for."""
        canonical = CanonicalCrop.of(sample_crop()[0], np.zeros(3), np.eye(3), self.input_points)
        for size in graphs.BATCH_SIZES if self.use_graphs else ():
            self([canonical] * size, [None] * size, points)

    @torch.inference_mode()
    def __call__(
        self, crops: Sequence[CanonicalCrop], priors: Sequence[Prior | None], points: int
    ) -> list[ObjectEstimate | None]:
        """For each canonical crop the object found, or None. If the GPU's memory runs out, batches are halved from then on."""
        findings: list[ObjectEstimate | None] = []
        while len(findings) < len(crops):
            some = slice(len(findings), len(findings) + self._batch_size)
            try:
                findings += self._find(crops[some], priors[some], points)
            except torch.cuda.OutOfMemoryError:
                if len(crops[some]) == 1 and not self.use_graphs:
                    raise
                self._graphs.clear()
                self._batch_size, self.use_graphs = max(1, len(crops[some]) // 2), False
        return findings

    def _find(
        self, crops: Sequence[CanonicalCrop], priors: Sequence[Prior | None], points: int
    ) -> list[ObjectEstimate | None]:
        rows = [
            np.concatenate(
                [canonical.points.ravel(), [canonical.distinct], canonical.sensor, prior_row(prior, canonical)],
                dtype="f4",
            )
            for canonical, prior in zip(crops, priors, strict=True)
        ]
        findings: list[ObjectEstimate | None] = [None] * len(crops)
        columns = [[None] * len(crops) if column is None else column for column in self._run(np.stack(rows), points)]
        for row, pose, label, confidence, evidence, generated, certainty, edge, parts in zip(*columns, strict=False):
            if row >= 0:
                canonical = crops[row]
                box, generated = canonical.box_at(pose), canonical.to_crop(generated)
                findings[row] = ObjectEstimate(
                    LABELS[label],
                    box,
                    float(confidence),
                    generated,
                    certainty,
                    canonical.indices[edge],
                    parts,
                    evidence,
                )
        return findings

    def _run(self, batch: np.ndarray, points: int) -> graphs.Columns:
        if self.use_graphs and points <= graphs.MAX_POINTS and (graph := self._graph(batch, points)):
            return graph(batch)
        return graphs.run_plainly(self._networks, batch, points)

    def _graph(self, batch: np.ndarray, points: int) -> graphs.Graph | None:
        """A graph serves only once it has given what the plain path gives. If one does not, none is used again."""
        if points != self._graphed_points:
            self._graphs, self._graphed_points = {}, points
        size = next(size for size in graphs.BATCH_SIZES if size >= len(batch))
        if size not in self._graphs:
            try:
                graph = graphs.Graph(self._networks, batch[0], size, points)
                graphs.check(graph, self._networks, batch, points)
            except torch.cuda.OutOfMemoryError:
                raise
            except RuntimeError as error:
                warnings.warn(f"running without CUDA graphs, which failed: {error}", RuntimeWarning, stacklevel=1)
                self._graphs, self.use_graphs = {}, False
                return None
            self._graphs[size] = graph
        return self._graphs[size]
