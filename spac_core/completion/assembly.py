"""Joining a crop's own points with what the networks made of it."""

import numpy as np

from spac_core.completion.clearing import clear
from spac_core.completion.crop import Crop
from spac_core.completion.results import Completion, Refusal
from spac_core.completion.uncertainty import box_variances
from spac_core.geometry.nearest import nearest_rows
from spac_core.geometry.rigid import out_of_frame
from spac_core.inference import ObjectShape


def assemble(crop: Crop, avoid_free_space: bool) -> Completion:
    """For a crop that passed screening."""
    seen, estimate, shape = crop.points, crop.estimate, crop.shape
    if estimate is None or shape is None:
        return Completion.passed_through(seen.copy(), Refusal.NOT_RECOGNISED, "the model does not know such a shape")
    box, count = estimate.box, len(seen) + len(shape.points)
    generated, confidence = out_of_frame(shape.points, box.rotation * box.size, box.centre), np.ones(count, np.float32)
    confidence[len(seen) :] = shape.confidence
    if avoid_free_space:
        clear(generated, confidence[len(seen) :], estimate, crop)
    observed, interface = np.zeros(count, dtype=bool), np.zeros(count, dtype=bool)
    observed[: len(seen)] = interface[crop.usable[crop.canonical.indices[shape.interface]]] = True
    return Completion(
        np.concatenate([seen, generated], dtype=seen.dtype),
        observed,
        interface,
        point_confidence=confidence,
        label=estimate.label,
        box=crop.box or estimate.box,
        confidence=estimate.confidence,
        part=_parts(crop, shape),
        **(crop.tracked._asdict() if crop.tracked else {"box_error": np.sqrt(box_variances(crop))}),
    )


def _parts(crop: Crop, shape: ObjectShape) -> np.ndarray | None:
    """An observed point has the part of the nearest point that the model saw."""
    if shape.parts is None:
        return None
    seen, generated = np.split(shape.parts.astype(np.uint8), [len(shape.parts) - len(shape.points)])
    nearest = nearest_rows(crop.points, crop.points[crop.usable[crop.canonical.indices[: len(seen)]]])
    return np.concatenate([seen[nearest], generated])
