"""A second look at a bare sweep's completions, since no detector or segmenter vouches for its clusters."""

import numpy as np

from spac_core.completion import Completion, Refusal
from spac_core.labels import VEHICLES
from spac_core.pipeline.cut import Crop

# Confidence is the IoU to expect, and under this a box counts as a miss.
_MIN_CONFIDENCE = 0.5


def phantoms(clusters: dict[Crop, Completion]) -> dict[Crop, Completion]:
    """Those to pass through after all: the doubtful, and what lies in a better seen vehicle, such as a bus's seats."""
    found = {crop: result for crop, result in clusters.items() if not result.refusal}
    seen = [result.points[: len(crop.rows)] for crop, result in found.items()]
    middles = np.array([points[:: 1 + len(points) // 64].mean(axis=0) for points in seen])
    counts = np.array([len(points) for points in seen])
    doubtful = np.array([result.confidence < _MIN_CONFIDENCE for result in found.values()], bool)
    inside = np.zeros(len(found), bool)
    for result, count, skip in zip(found.values(), counts, doubtful, strict=True):
        if result.label in VEHICLES and not skip:
            inside |= result.box.contains(middles) & (counts < count)
    causes = np.where(inside, "it is a piece of a vehicle", "the model is not sure enough of it").tolist()
    return {
        crop: Completion.passed_through(points, Refusal.NOT_RECOGNISED, cause)
        for crop, points, cause, is_phantom in zip(found, seen, causes, inside | doubtful, strict=True)
        if is_phantom
    }
