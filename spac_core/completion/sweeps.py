"""A sweep as crops, and its completed crops as a scene."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from spac_core.common.limits import MAX_OBJECTS, MAX_SWEEP_POINTS
from spac_core.completion.arguments import Hint, as_detection, as_points, finite_rows, one_each, sensor_vectors
from spac_core.completion.crop import Crop
from spac_core.completion.results import Refusal, Scene
from spac_core.geometry.boxes import Box
from spac_core.geometry.free_space import FreeSpace
from spac_core.inference import Runner
from spac_core.io.detections import Detection
from spac_core.segmentation.detections import choose_points
from spac_core.segmentation.ground import CLEARANCE
from spac_core.segmentation.proposals import propose
from spac_core.segmentation.sweep import Sweep, SweepError
from spac_core.segmentation.viewpoint import check_viewpoint


@dataclass(frozen=True, eq=False)
class CutSweep:
    points: np.ndarray
    """(N, 3) as they were given."""
    ground: np.ndarray
    """(N,) true for returns on the ground, or under it."""
    crops: list[Crop]
    sweep: Sweep
    """Levelled, with each return's height above the ground."""

    @classmethod
    def of(
        cls,
        network: Runner,
        cloud: ArrayLike,
        sensor_origin: ArrayLike | None,
        up: ArrayLike | None,
        detections: Sequence[Hint | None] | None,
    ) -> CutSweep:
        """The arguments are those of `Completer.complete_sweep`. Raises ValueError."""
        points = as_points(cloud, "the sweep", "give an N x 3 array of x, y, z, such as cloud[:, :3]")
        if len(points) > MAX_SWEEP_POINTS:
            raise SweepError(f"the sweep has over {MAX_SWEEP_POINTS:,} points: thin it, or give one scan at a time")
        (origin,), (upwards,) = sensor_vectors(sensor_origin, up, 1)
        sweep = Sweep(points, origin, upwards)
        check_viewpoint(sweep)
        if detections is None:
            crops = _proposed(network, sweep, points)
        else:
            crops = _detected(detections, sweep, points, upwards)
        free_space = FreeSpace(points, origin, upwards)
        for crop in crops:
            crop.origin, crop.free_space = origin, free_space
        ground = np.zeros(len(points), bool)
        ground[sweep.rows] = sweep.heights <= CLEARANCE
        return cls(points, ground, crops, sweep)

    def scene(self) -> Scene:
        """Once the crops have been completed."""
        objects = [replace(crop.completion, rows=crop.rows) for crop in self.crops if is_reported(crop)]
        seen = finite_rows(self.points)
        points = np.concatenate([seen, *(result.points[~result.observed] for result in objects)])
        return Scene(objects, self.ground, points, np.arange(len(points)) < len(seen))


def is_reported(crop: Crop) -> bool:
    """What the input called an object always is one. A proposal must be accepted, or likely if time ran out."""
    refusal = crop.completion.refusal
    return crop.proposal is None or refusal is None or (refusal is Refusal.OVERLOAD and crop.proposal.is_likely)


def _proposed(network: Runner, sweep: Sweep, points: np.ndarray) -> list[Crop]:
    (obstacles, rows), from_level = sweep.obstacles(), np.linalg.inv(sweep.to_level)
    crops = []
    for proposal in propose(network, obstacles, sweep.ground):
        box, own = proposal.box.transformed(from_level), rows.take(proposal.rows)
        crops.append(Crop(points.take(own, axis=0), own, proposal=replace(proposal, box=box), up=box.rotation[:, 2]))
    return crops


def _detected(hints: Sequence[Hint | None], sweep: Sweep, points: np.ndarray, up: np.ndarray) -> list[Crop]:
    """A crop for each hint that is not None, with its index as the instance."""
    count = len(hints) if isinstance(hints, Sequence) else -1
    if count > MAX_OBJECTS:
        raise SweepError(f"{count} detections in one message, but at most {MAX_OBJECTS} objects are accepted")
    listed = map(as_detection, one_each("detections", hints, max(count, 0), Detection, Box))
    valid = {index: detection for index, detection in enumerate(listed) if detection}
    chosen = choose_points(sweep, [detection.box for detection in valid.values()])
    return [
        Crop(points.take(rows, axis=0), rows, index, detection.id, detection=detection, up=up)
        for (index, detection), rows in zip(valid.items(), chosen, strict=True)
    ]
