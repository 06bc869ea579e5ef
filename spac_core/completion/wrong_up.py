"""Telling the user when a crop is not recognised only because `up` is wrong."""

import numpy as np

from spac_core.completion.crop import Crop
from spac_core.completion.results import Completion, Refusal
from spac_core.geometry.canonical import CanonicalCrop, direction_text, level_frame
from spac_core.inference import Inference, Prior

# The usual mistakes, in the axes of the up that was given: z down, and a camera's or a mesh's y.
_OTHER_UPS = np.array([(0.0, 0.0, -1.0), (0.0, 1.0, 0.0), (0.0, -1.0, 0.0)])
# Only a well seen car is proof: so many points, spanning so many metres, and then so much confidence.
_MIN_POINTS, _SPAN, _PROOF = 200, (2.0, 7.0), 0.8
_MAX_TRIED = 4
"""Crops of one call. A wrong up spoils them all, so the largest few will show it."""


def name_wrong_up(crops: list[Crop], inference: Inference) -> None:
    """Refuse as implausible those of the screened crops that were rejected, but are plainly cars another way up."""
    suspects = sorted(filter(_is_suspect, crops), key=lambda crop: -len(crop.points))[:_MAX_TRIED]
    trials = [(crop, up) for crop in suspects for up in _OTHER_UPS @ level_frame(crop.up).T]
    if not trials:
        return
    turned = [
        CanonicalCrop.of(
            crop.canonical.to_crop(crop.canonical.points), crop.origin, level_frame(up), inference.input_points
        )
        for crop, up in trials
    ]
    estimates, _ = inference.locate(turned, [Prior()] * len(trials), _PROOF)
    for (crop, up), estimate in zip(trials, estimates, strict=True):
        if estimate and estimate.label == "vehicle":
            cause = f"it is a vehicle only if up is {direction_text(up, 2)}: give that as up, or set up_frame"
            crop.completion = Completion.passed_through(crop.completion.points, Refusal.IMPLAUSIBLE, cause)


def _is_suspect(crop: Crop) -> bool:
    """A sweep's ground has already shown which way is up."""
    if crop.estimate or crop.free_space or len(crop.usable) < _MIN_POINTS:
        return False
    return bool(_SPAN[0] < np.ptp(crop.canonical.points, axis=0).max() < _SPAN[1])
