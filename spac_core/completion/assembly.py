"""Joining a crop's own points with what the networks made of it."""

from dataclasses import replace

import numpy as np

from spac_core.completion.crop import Crop
from spac_core.completion.results import Completion, Refusal
from spac_core.completion.uncertainty import box_variances
from spac_core.geometry.kernels import cpu
from spac_core.inference import ObjectEstimate


def assemble(crop: Crop) -> Completion:
    """For a crop that passed screening."""
    seen, estimate = crop.points, crop.estimate
    if estimate is None:
        return Completion.passed_through(seen.copy(), Refusal.NOT_RECOGNISED, "the model does not know such a shape")
    if estimate.label not in crop.classes:
        estimate = replace(estimate, points=seen[:0], point_confidence=estimate.point_confidence[:0], parts=None)
    points = np.concatenate([seen, estimate.points], dtype=seen.dtype)
    observed, interface = np.zeros(len(points), dtype=bool), np.zeros(len(points), dtype=bool)
    observed[: len(seen)] = interface[crop.usable[estimate.interface]] = True
    return Completion(
        points,
        observed,
        interface,
        point_confidence=np.concatenate([np.ones(len(seen), dtype=np.float32), estimate.point_confidence]),
        label=estimate.label,
        box=crop.box or estimate.box,
        confidence=estimate.confidence,
        part=_parts(crop, estimate),
        **(crop.tracked._asdict() if crop.tracked else {"box_error": np.sqrt(box_variances(crop))}),
    )


def _parts(crop: Crop, estimate: ObjectEstimate) -> np.ndarray | None:
    """An observed point has the part of the nearest point that the model saw."""
    if estimate.parts is None:
        return None
    seen, generated = np.split(estimate.parts.astype(np.uint8), [len(estimate.parts) - len(estimate.points)])
    local = (crop.points - crop.canonical.origin).clip(-1e9, 1e9).astype(np.float32)
    nearest = np.empty((1, len(local)), np.int64)
    cpu.nearest(local[None], local[crop.usable[crop.canonical.indices[: len(seen)]]][None], nearest)
    return np.concatenate([seen[nearest[0]], generated])
