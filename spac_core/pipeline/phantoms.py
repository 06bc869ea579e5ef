"""A second look at a bare sweep's completions, since no detector or segmenter vouches for its clusters."""

import numpy as np

from spac_core.common.labels import VEHICLES
from spac_core.completion.results import Completion, Refusal
from spac_core.pipeline.scans import Crop, Scan

# Confidence is the IoU to expect, and under this a box counts as a miss.
_MIN_CONFIDENCE = 0.5
# Metres. The model never sees the ground, so it may take a sign or a bough for a person.
_MAX_HOVER = 0.5


def phantoms(scan: Scan, clusters: dict[Crop, Completion]) -> dict[Crop, Completion]:
    """Those of the scan's completed clusters that are to be passed through after all."""
    found = {crop: result for crop, result in clusters.items() if not result.refusal}
    seen = {crop: result.points[: len(crop.rows)] for crop, result in found.items()}
    causes = {crop: cause for crop, result in found.items() if (cause := _doubt(scan, crop, result))}
    middles = np.array([points[:: 1 + len(points) // 64].mean(axis=0) for points in seen.values()])
    for owner in [crop for crop, result in found.items() if result.label in VEHICLES and crop not in causes]:
        for crop, inside in zip(found, found[owner].box.contains(middles).tolist(), strict=True):
            if inside and len(crop.rows) < len(owner.rows):  # such as a bus's seats
                causes[crop] = "it is a piece of a vehicle"
    return {crop: Completion.passed_through(seen[crop], Refusal.NOT_RECOGNISED, why) for crop, why in causes.items()}


def _doubt(scan: Scan, crop: Crop, result: Completion) -> str:
    box = result.box
    if (box.centre - scan.origin) @ box.rotation[:, 2] - box.size[2] / 2 - crop.ground > _MAX_HOVER:
        return "it would not stand on the ground"
    return "the model is not sure enough of it" if result.confidence < _MIN_CONFIDENCE else ""
