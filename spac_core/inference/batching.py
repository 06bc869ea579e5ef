"""Running the networks over crops in batches, from arrays on the host to estimates on the host."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spac_core.common.labels import LABELS
from spac_core.geometry.boxes import Box
from spac_core.geometry.canonical import CanonicalCrop, boxes_at
from spac_core.geometry.patch_grid import patch_grid
from spac_core.inference.device import Device
from spac_core.inference.prior import Prior, prior_rows
from spac_core.inference.runner import Runner, StepName
from spac_core.inference.sample import sample_crop

GPU_BATCHES = (1, 8, 32, 128)
"""The sizes that a GPU's batches are filled up to."""
# Crops, and generated points, in one run: on the CPU, what keeps the layers in the cache.
_CPU_CROPS, _CPU_POINTS, _GPU_POINTS = 16, 16_384, 2**19


@dataclass(frozen=True, eq=False)
class ObjectEstimate:
    """An accepted road user, in metres in its crop's frame."""

    label: str
    box: Box
    confidence: float
    evidence: np.ndarray
    """What the crop alone said, as a row for `Evidence.of`."""
    situation: np.ndarray
    """What the generator is told: the pose in the canonical frame, the class logits and the expected IoU."""


@dataclass(frozen=True, eq=False)
class ObjectShape:
    points: np.ndarray
    """(M, 3) float32, generated, in the frame of the object's box and as shares of its size."""
    confidence: np.ndarray
    interface: np.ndarray
    """Indices into the canonical crop's points."""
    parts: np.ndarray | None
    """(K + M,) of the canonical crop's first K points, and then of the generated ones."""


class Inference:
    def __init__(self, load: Callable[[StepName], Runner], device: Device) -> None:
        self._load, self.device = load, device
        self._generate, self._glance, self._locate = load("generate"), load("glance"), load("locate")
        about = self._generate.about
        self.input_points: int = max(self._locate.about["input_points"], about["input_points"])
        self.completes: tuple[str, ...] = tuple(about["completes"])
        """The labels that may come without a box."""
        self.part_names: tuple[str, ...] = tuple(about["part_names"])
        self._wanted = np.isin(LABELS, self.completes).astype(np.float32)
        on_cpu = device.type == "cpu"
        self._crop_room, self._point_room = (_CPU_CROPS, _CPU_POINTS) if on_cpu else (GPU_BATCHES[-1], _GPU_POINTS)

    @cached_property
    def proposals(self) -> Runner:
        """Loaded when the first sweep needs it."""
        return self._load("vote")

    def warm_up(self, points: int) -> None:
        """Capture now the CUDA graphs that the first calls would otherwise wait for."""
        cloud, box = sample_crop()
        canonical = CanonicalCrop.of(cloud, np.zeros(3), np.eye(3), self.input_points)
        for size in GPU_BATCHES if self.device.type == "cuda" else ():
            estimates, _ = self.locate([canonical] * size, [Prior(box, certain=True)] * size, 0.0)
            estimates = estimates[: max(1, self._point_room // max(points, 1))]
            self.generate([canonical] * len(estimates), list(filter(None, estimates)), points)

    def locate(
        self, crops: Sequence[CanonicalCrop], priors: Sequence[Prior], min_confidence: float
    ) -> tuple[list[ObjectEstimate | None], np.ndarray]:
        """For each of N > 0 crops the road user, or None; and the (N, len(LABELS)) class logits of the crops alone."""
        rows = np.hstack(
            [_crop_rows(crops, self._locate.about["input_points"]), prior_rows(priors, crops, min_confidence)]
        )
        logits, promising, starts = _in_batches(self._glance, rows, self._crop_room, self._wanted)
        estimates: list[ObjectEstimate | None] = [None] * len(crops)
        if len(chosen := np.flatnonzero(promising)):
            rows = np.hstack([rows[chosen], starts[chosen]])
            logits[chosen], accepted, *columns = _in_batches(self._locate, rows, self._crop_room, self._wanted)
            chosen = chosen[kept := np.flatnonzero(accepted)].tolist()
            labels, confidences, evidence, situations = (column[kept] for column in columns)
            boxes = boxes_at([crops[index] for index in chosen], situations[:, :7])
            for index, label, *fields in zip(
                chosen, labels, boxes, confidences.tolist(), evidence, situations, strict=True
            ):
                estimates[index] = ObjectEstimate(LABELS[label], *fields)
        return estimates, logits

    def generate(
        self, crops: Sequence[CanonicalCrop], estimates: Sequence[ObjectEstimate], points: int
    ) -> list[ObjectShape]:
        """Each located crop's shape, of so many points."""
        if not crops:
            return []
        about = self._generate.about
        per_sample, rows = about["points_per_sample"], _crop_rows(crops, about["input_points"])
        rows = np.hstack([rows, [estimate.situation for estimate in estimates]])
        samples, step = patch_grid(max(1, -(-points // per_sample))), max(1, self._point_room // per_sample)
        objects = min(
            self._crop_room, max(1, self._point_room // max(len(samples) * per_sample, 8 * self.input_points))
        )
        runs = [
            _in_batches(self._generate, rows, objects, samples[start : start + step])
            for start in range(0, len(samples), step)
        ]
        made, confidence, interface, *parts = runs[0]
        if len(runs) > 1:
            made, confidence = (np.concatenate([run[column] for run in runs], axis=1) for column in (0, 1))
            parts = parts and [np.hstack([*parts, *(run[3][:, about["input_points"] :] for run in runs[1:])])]
        labelled = parts[0][:, : about["input_points"] + points] if parts else [None] * len(crops)
        return list(map(ObjectShape, made[:, :points], confidence[:, :points], interface, labelled))


def _crop_rows(crops: Sequence[CanonicalCrop], count: int) -> np.ndarray:
    """(N, 3 * count + 4) each crop's first points, distinct count and sensor."""
    rows = np.empty((len(crops), 3 * count + 4), np.float32)
    rows[:, :-4] = np.reshape([crop.points[:count] for crop in crops], (len(crops), -1))
    rows[:, -4], rows[:, -3:] = [crop.distinct for crop in crops], [crop.sensor for crop in crops]
    return rows


def _in_batches(runner: Runner, rows: np.ndarray, room: int, shared: np.ndarray) -> list[np.ndarray]:
    """In as few batches as there is room for, of equal size."""
    size = -(-len(rows) // -(-len(rows) // room))
    runs = [runner(rows[start : start + size], shared) for start in range(0, len(rows), size)]
    return runs[0] if len(runs) == 1 else list(map(np.concatenate, zip(*runs, strict=True)))
