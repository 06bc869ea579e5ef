"""Training on a bag's objects, mixed with simulated scans."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

from spac_core.common.labels import LABELS
from spac_core.common.progress import log, tracked
from spac_core.completion.completer import Completer
from spac_core.data.scan_batches import ScanBatches
from spac_core.data.scan_cache import Scans, load_scans
from spac_core.geometry.canonical import CanonicalCrop
from spac_core.models.lidar import LidarModel
from spac_core.models.weights import load_weights
from spac_core.train.adapt.gathering import Example, from_hindsight, from_labels
from spac_core.train.adapt.reading import Look, read_recording
from spac_core.train.config import BagTraining
from spac_core.train.lidar_task import LidarObjective
from spac_core.train.scan_task import ScanTask


class BagTask(ScanTask):
    """Validation is on tracks that are held out: against their labels, or else against their boxes in hindsight."""

    def __init__(self, config: BagTraining, bag: Path, cache: Path) -> None:
        model = load_weights(config.initial_weights)
        if not isinstance(model, LidarModel):
            raise ValueError(f"{config.initial_weights} is not a LiDAR model: adapt the shipped one, or one like it")
        self.config, self.steps, self.validation_batches = config, config.steps, config.validation_batches
        self.model, self.objective = model, LidarObjective(model)

        examples, clutter = _read(bag, config)
        order = np.random.default_rng(config.seed).permutation(len(examples))
        cut = min(max(1, round(config.bag.held_out * len(examples))), len(examples) - 1)
        held_out, trained = ([examples[index] for index in some] for some in np.split(order, [cut]))
        log.info(f"Training on {len(trained):,} tracks and {len(clutter):,} crops of clutter; {cut:,} are held out")

        simulated = load_scans(config.data.scans, model.input_points, cache)
        self.training = self._batches(simulated[0], trained, clutter, config.bag.share, augment=True)
        self.validation = self._batches(simulated[1], held_out, [], 1.0, augment=False)
        with torch.no_grad():
            before = [self.objective(self.validation_batch(index)) for index in range(self.validation_batches)]
        figures = (f"{name} {np.mean([float(row[name]) for row in before]):.4g}" for name in before[0])
        log.info(f"Validation before training: {', '.join(figures)}")
        model.train()

    def _batches(
        self, simulated: Scans, examples: list[Example], clutter: list[Look], share: float, augment: bool
    ) -> ScanBatches:
        real = _scans(examples, clutter, self.model.input_points, first_shape=len(simulated["surfaces"]))
        scans = {name: np.concatenate([simulated[name], real[name]], dtype=simulated[name].dtype) for name in real}
        batches = ScanBatches(scans, self.config.data.clutter_share, self.config.data.shape_share, augment)
        first_real = len(simulated["label"])
        batches.objects = _mixed(batches.objects, first_real, share)
        batches.clutter = _mixed(batches.clutter, first_real, share)
        return batches


def _read(bag: Path, config: BagTraining) -> tuple[list[Example], list[Look]]:
    completer = Completer.load(config.initial_weights, "cpu")
    recording = read_recording(bag, config.bag, completer)
    gather = from_labels if recording.labelled else from_hindsight
    tracks = tracked(recording.tracks, "Gathering tracks", len(recording.tracks))
    examples = [item for looks in tracks if (item := gather(looks, completer, config.data.scans.surface_points))]
    if len(examples) < 2:
        cause = (
            "check that the labels share the clouds' stamps and have classes such as car, or set bag.use_labels=false"
            if recording.labelled
            else "record a longer drive among traffic"
        )
        raise ValueError(f"{bag} has {len(examples)} usable tracks, but 2 are needed, one to validate on: {cause}")
    return examples, recording.clutter


def _scans(examples: list[Example], clutter: list[Look], points: int, first_shape: int) -> Scans:
    """In the form of simulated ones."""
    rows = []
    looks = [(look, shape) for shape, example in enumerate(examples, first_shape) for look in example.looks]
    for look, shape in looks + [(look, 0) for look in clutter]:
        canonical = CanonicalCrop.of(look.points, np.zeros(3), np.eye(3), points)
        truth = canonical.pose_of(look.box), canonical.rotation.T @ look.box.rotation, LABELS.index(look.label), shape
        rows.append((canonical.points, canonical.distinct, canonical.sensor, *truth))
    names = ("points", "distinct", "sensor", "pose", "rotation", "label", "shape")
    scans = {name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)}
    return scans | {"surfaces": np.array([example.surface for example in examples])}


def _mixed(rows: np.ndarray, first_real: int, share: float) -> np.ndarray:
    """Rows to draw from, repeated so that the real ones, if there are any, make up `share` of them."""
    simulated, real = rows[rows < first_real], rows[rows >= first_real]
    if not len(real):
        return simulated
    total = 20 * len(rows)
    return np.concatenate([np.resize(real, round(total * share)), np.resize(simulated, round(total * (1 - share)))])
