"""A detector's box as a prior: worth hearing where the crop leaves doubt, and nowhere else."""

import math
from dataclasses import replace

import numpy as np

from spac_core.common.labels import LABELS, UNKNOWN
from spac_core.common.limits import MAX_EXTENT
from spac_core.geometry.boxes import Box
from spac_core.inference import Prior
from spac_core.io.detections import Detection, known_label

Hint = Detection | Box

# The errors to expect of a poor detector: in metres, as a share of the size, and in radians.
_CENTRE_ERROR, _SIZE_ERROR, _YAW_ERROR = 0.3, 0.18, math.radians(10)
# Metres: a box that is thinner than this, or misses the crop by more, cannot be meant for it.
_MIN_SIZE, _MISS = 0.2, 1.5
# Logits in favour of there being some road user, and of the class that is named.
_ROAD_USER, _NAMED_CLASS = 1.0, 1.5


def with_hint(prior: Prior | None, hint: Hint | None, middle: np.ndarray) -> Prior | None:
    """What is known from both, of the crop with this (3,) middle. The way that a hint faces counts for nothing."""
    if hint is None or (prior and prior.certain):
        return prior
    box, label = (hint, UNKNOWN) if isinstance(hint, Box) else (hint.box, known_label(hint.label))
    if not (box.size.min() > _MIN_SIZE and box.size.max() < MAX_EXTENT and box.contains(middle[None], _MISS)[0]):
        return prior
    classes = np.array([0 if name == UNKNOWN else _ROAD_USER + _NAMED_CLASS * (name == label) for name in LABELS])
    if prior:  # a track knows the box better than any one hint
        return replace(prior, classes=prior.classes + classes)
    return Prior(box, _CENTRE_ERROR**-2, (_SIZE_ERROR * box.size) ** -2, _YAW_ERROR**-2, classes=classes)
