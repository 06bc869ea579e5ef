"""A crop's result as a box with a class, a score and an id."""

import math

import numpy as np

from spac_core.common.labels import LABELS, ROAD_USERS, UNKNOWN
from spac_core.completion.crop import Crop
from spac_core.completion.priors import prior_errors
from spac_core.completion.results import Completion, Refusal
from spac_core.io.detections import Detection, known_label

SKIPPED = "skipped"
"""The class of a crop that there was no time to look at, and that nothing else names."""
# Metres: the least that is assumed to be hidden of a thing that is not known.
_HIDDEN = 0.3


def detection_of(result: Completion, identity: str = "") -> Detection:
    """Its id is `identity`, or else its track's number."""
    identity = identity or ("" if result.track is None else str(result.track))
    motion = result.velocity, result.velocity_error
    return Detection(result.box, result.label, result.confidence, identity, result.box_error, *motion)


def published(crop: Crop) -> Detection:
    """One that was passed through is what its detector or its proposal said, or else the bounds of its points."""
    result, given = crop.completion, crop.detection
    if not result.refusal:
        return detection_of(result, crop.id)
    if given:
        label = known_label(given.label)
        named = given.label or label if label == UNKNOWN else label
        return Detection(given.box, named, given.score, crop.id, prior_errors(crop))
    if crop.proposal and result.refusal is Refusal.OVERLOAD:
        chances = np.exp(crop.proposal.classes[: len(ROAD_USERS)])
        return Detection(crop.proposal.box, LABELS[chances.argmax()], float(chances.sum()), crop.id, prior_errors(crop))
    # The centre may be anywhere within the bounds, and the heading anything.
    spread = (result.box.size.clip(max=1e6) + 2 * _HIDDEN) / math.sqrt(12)
    label = SKIPPED if result.refusal is Refusal.OVERLOAD else UNKNOWN
    return Detection(result.box, label, 0.0, crop.id, np.array([*spread, *2 * spread, math.pi / math.sqrt(3)]))
