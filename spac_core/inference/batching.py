"""Running the networks over crops in batches, from arrays on the host to estimates on the host."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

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
from spac_core.models.proposals import ProposalNet


@dataclass(frozen=True, eq=False)
class ObjectEstimate:
    """An accepted road user, in metres in its crop's frame."""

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
    """What the crop alone said, as `prior.fuse` gives it."""


class Inference:
    def __init__(
        self, pose: PoseNet, generator: ShapeGenerator, load_proposals: Callable[[], ProposalNet], device: torch.device
    ) -> None:
        """The networks are already on the device."""
        self._load_proposals = load_proposals
        self._networks = Networks(pose, generator, device)
        self.generator, self.device, self.input_points = generator, device, self._networks.input_points
        self.use_graphs = kernels.stay_on(device)
        self._graphs: dict[int, graphs.Graph] = {}
        self._graphed_points = DEFAULT_POINTS
        self._batch_size = graphs.BATCH_SIZES[-1]

    @cached_property
    def proposals(self) -> ProposalNet:
        """Loaded when the first sweep needs it."""
        return self._load_proposals()

    def warm_up(self, points: int = DEFAULT_POINTS) -> None:
        """Capture now the graphs that the first calls would otherwise wait for."""
        canonical = CanonicalCrop.of(sample_crop()[0], np.zeros(3), np.eye(3), self.input_points)
        for size in graphs.BATCH_SIZES if self.use_graphs else ():
            self([canonical] * size, [Prior()] * size, points, 0.0)

    @torch.inference_mode()
    def __call__(
        self, crops: Sequence[CanonicalCrop], priors: Sequence[Prior], points: int | None, min_confidence: float
    ) -> tuple[list[ObjectEstimate | None], np.ndarray]:
        """For each of N crops the road user, or None; and the (N, len(LABELS)) class logits of the crops alone.

        With None for `points`, a single point is generated, outside any CUDA graph. If the GPU's memory runs out,
        batches are halved from then on.
        """
        rows = [
            np.concatenate([c.points.ravel(), [c.distinct], c.sensor, prior_row(prior, c, min_confidence)], dtype="f4")
            for c, prior in zip(crops, priors, strict=True)
        ]
        estimates: list[ObjectEstimate | None] = []
        logits = np.empty((len(crops), len(LABELS)))
        while len(estimates) < len(crops):
            some = slice(len(estimates), len(estimates) + self._batch_size)
            try:
                logits[some], *columns = self._run(np.stack(rows[some]), points)
                estimates += _estimates(crops[some], columns)
            except torch.cuda.OutOfMemoryError:
                if len(crops[some]) == 1 and not self.use_graphs:
                    raise
                self._graphs.clear()
                self._batch_size, self.use_graphs = max(1, len(crops[some]) // 2), False
        return estimates, logits

    def _run(self, batch: np.ndarray, points: int | None) -> graphs.Columns:
        graphed = self.use_graphs and points is not None and points <= graphs.MAX_POINTS
        if graphed and (graph := self._graph(batch, points or 0)):
            return graph(batch)
        return graphs.run_plainly(self._networks, batch, 1 if points is None else points)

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


def _estimates(crops: Sequence[CanonicalCrop], columns: graphs.Columns) -> list[ObjectEstimate | None]:
    """From the fields of `Objects`."""
    estimates: list[ObjectEstimate | None] = [None] * len(crops)
    filled = [[None] * len(crops) if column is None else column for column in columns]
    for row, pose, label, confidence, evidence, generated, certainty, edge, parts in zip(*filled, strict=False):
        if row >= 0:
            crop = crops[row]
            box, points, interface = crop.box_at(pose), crop.to_crop(generated), crop.indices[edge]
            estimates[row] = ObjectEstimate(
                LABELS[label], box, float(confidence), points, certainty, interface, parts, evidence
            )
    return estimates
