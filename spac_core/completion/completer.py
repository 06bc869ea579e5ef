"""Crops in metres in, whole objects in metres out."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from spac_core.common.limits import DEFAULT_POINTS
from spac_core.completion.clearing import clear, refit
from spac_core.completion.hints import Hint, with_hint
from spac_core.completion.request import Candidate, Request, Sweeps
from spac_core.completion.results import Completion, Refusal
from spac_core.geometry.boxes import Box
from spac_core.geometry.free_space import FreeSpace
from spac_core.geometry.kernels import cpu
from spac_core.inference import Inference, ObjectEstimate, Prior, load_inference
from spac_core.inference.sample import sample_crop


class Completer:
    """Completes crops of single objects. One thread at a time may use it."""

    def __init__(self, inference: Inference) -> None:
        self._inference = inference

    @classmethod
    def load(cls, weights: str | Path | None = None, device: str | torch.device | None = None) -> Completer:
        """Load a weights file, by default the shipped one, onto a device, by default CUDA where there is one."""
        return cls(load_inference(weights or "lidar", device))

    @property
    def device(self) -> torch.device:
        return self._inference.device

    @property
    def part_names(self) -> tuple[str, ...]:
        """What the numbers in a result's `part` stand for; empty if the model does not tell parts apart."""
        return getattr(self._inference.generator, "part_names", ())

    @property
    def input_points(self) -> int:
        """How many of a crop's points the networks look at."""
        return self._inference.input_points

    def warm_up(self, points: int = DEFAULT_POINTS) -> None:
        """Compile and load every kernel now, so that the first real call for `points` is as quick as the rest."""
        self._inference.warm_up(points)
        crop, box = sample_crop()
        crops, sweeps = [crop, crop.astype(np.float32)], [None, FreeSpace(crop)]
        priors = [Prior(box, certain=True)] * 2  # so that it is completed, whatever it looks like
        boxes = None if self._inference.generator.completes else [box, box]
        request = Request(crops, self.input_points, points, boxes=boxes, free_space=sweeps)
        for candidate, finding in zip(request.candidates, self.find(request.candidates, priors, points), strict=True):
            self.answer(candidate, finding)

    def complete(
        self,
        crops: Sequence[ArrayLike],
        sensor_origin: ArrayLike | None = None,
        boxes: Sequence[Box | None] | None = None,
        points: int = DEFAULT_POINTS,
        up: ArrayLike | None = None,
        warn: bool = True,
        hints: Sequence[Hint | None] | None = None,
        free_space: Sweeps = None,
    ) -> list[Completion]:
        """Complete each (N, 3) crop, in metres, with `points` generated points.

        `sensor_origin` and `up` are (3,) or one row per crop, in the crops' frame: by default the origin and +z.
        A crop with one of the `boxes` is taken to be an object in just that box, while `hints` are a detector's boxes,
        which may be well off. Generated points keep out of the `free_space` of the crops' sweep, or without one out of
        the way of the crop's own rays. What cannot be completed comes back as it was, with a `refusal`; if the input
        itself is at fault, there is also a `CropWarning` unless `warn` is off.
        """
        request = Request(crops, self.input_points, points, sensor_origin, up, boxes, hints, free_space)
        if warn:
            request.warn()
        priors = [Prior(c.box, certain=True) if c.box else None for c in request.candidates]
        findings = self.find(request.candidates, priors, request.points)
        return request.results([self.answer(*pair) for pair in zip(request.candidates, findings, strict=True)])

    def find(
        self, candidates: Sequence[Candidate], priors: Sequence[Prior | None], points: int
    ) -> list[ObjectEstimate | None]:
        """The first half of `complete`, for a caller with priors of its own: the object in each candidate, if any."""
        needs_boxes = not self._inference.generator.completes
        if needs_boxes and not all(candidate.box for candidate in candidates):
            raise ValueError(
                "these weights complete an object only in a box that is given, and a crop has none: pass a Box for "
                "each crop as `boxes`, or use weights for LiDAR, such as the shipped ones"
            )
        priors = [with_hint(prior, c.hint, c.canonical.origin) for prior, c in zip(priors, candidates, strict=True)]
        findings = self._inference([candidate.canonical for candidate in candidates], priors, points)
        # A model that needs a box is for meshes and the like, whose partial clouds need not come from any sensor.
        return findings if needs_boxes else list(map(_outside_free_space, candidates, findings))

    def answer(self, candidate: Candidate, finding: ObjectEstimate | None, track: int | None = None) -> Completion:
        """The second half: the crop joined with what was found in it."""
        cloud = candidate.cloud
        if finding is None:
            cause = "the model does not know such a shape"
            return Completion.passed_through(cloud.copy(), Refusal.NOT_RECOGNISED, cause)
        points = np.concatenate([cloud, finding.points], dtype=cloud.dtype)
        observed, interface = np.zeros(len(points), dtype=bool), np.zeros(len(points), dtype=bool)
        observed[: len(cloud)] = interface[candidate.rows[finding.interface]] = True
        confidences = np.concatenate([np.ones(len(cloud), dtype=np.float32), finding.point_confidence])
        box, part = candidate.box or finding.box, _parts(candidate, finding)
        return Completion(
            points, observed, interface, confidences, finding.label, box, finding.confidence, part=part, track=track
        )


def _outside_free_space(candidate: Candidate, finding: ObjectEstimate | None) -> ObjectEstimate | None:
    if finding:
        if candidate.sweep and not candidate.box:
            finding = refit(finding, candidate.canonical, candidate.sweep)
        clear(finding, candidate.canonical, candidate.cloud.take(candidate.rows, axis=0), candidate.sweep)
    return finding


def _parts(candidate: Candidate, finding: ObjectEstimate) -> np.ndarray | None:
    """An observed point has the part of the nearest point that the model saw."""
    if finding.parts is None:
        return None
    seen, generated = np.split(finding.parts.astype(np.uint8), [len(finding.parts) - len(finding.points)])
    local = (candidate.cloud - candidate.canonical.origin).clip(-1e9, 1e9).astype(np.float32)
    nearest = np.empty((1, len(local)), np.int64)
    cpu.nearest(local[None], local[candidate.rows[candidate.canonical.indices[: len(seen)]]][None], nearest)
    return np.concatenate([seen[nearest[0]], generated])
