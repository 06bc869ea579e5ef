"""What is known of a crop besides its points, as one prior: a given box, a detection, a proposal and earlier frames.

The networks add the crop's own evidence to it, and accept a road user if the confidence that results is high enough.
Nothing else decides that.
"""

import math
from dataclasses import replace

import numpy as np

from spac_core.common.labels import LABELS, UNKNOWN, VEHICLES
from spac_core.common.limits import MAX_EXTENT
from spac_core.completion.crop import Crop
from spac_core.geometry.boxes import Box
from spac_core.inference import ObjectEstimate, Prior
from spac_core.io.detections import Detection, known_label
from spac_core.segmentation.proposals import Proposal

# The errors to expect of a poor detector: in metres, as a share of the size, and in radians.
_CENTRE_ERROR, _SIZE_ERROR, _YAW_ERROR = 0.3, 0.18, math.radians(10)
# Metres: a box that is thinner than this, or misses the crop by more, cannot be meant for it.
_MIN_SIZE, _MISS = 0.2, 1.5
# Logits in favour of there being some road user, and of the class that is named.
_ROAD_USER, _NAMED_CLASS = 1.0, 1.5
# An estimate that is this many times longer or shorter than a detection is of some other object.
_OTHER_SIZE = 2.5

# The two stages see the same points, so their logits are weighted as by a logistic regression on simulated streets.
_PROPOSAL_WEIGHT, _CROP_WEIGHT, _PROPOSAL_BIAS = 0.79, 0.5, -0.16
# The errors to expect of a proposal's box: as a multiple of its own estimate, as a share of the size, and in radians.
_PROPOSAL_CENTRE_ERROR, _PROPOSAL_SIZE_ERROR, _PROPOSAL_YAW_ERROR = 1.0, 0.1, math.radians(6)

_IS_ROAD_USER = np.array(LABELS) != UNKNOWN


def frame_prior(crop: Crop) -> Prior:
    """What this frame says."""
    if crop.box:
        return Prior(crop.box, certain=True)
    if crop.proposal:
        return _from_proposal(crop.proposal)
    detection = _applicable_detection(crop)
    return _from_detection(detection) if detection else Prior()


def with_history(prior: Prior, history: Prior | None) -> Prior:
    """Class evidence is averaged with that of earlier frames, never added: they show much the same points again."""
    if history is None:
        return prior
    return replace(
        _fused_boxes(history, prior) if history.box else prior,
        classes=history.classes + history.crop_weight * prior.classes,
        crop_weight=history.crop_weight * prior.crop_weight,
        margin=history.margin,
    )


def _fused_boxes(track: Prior, prior: Prior) -> Prior:
    """The track's prior, with weighted means of both centres and both sizes. Its heading holds."""
    if track.box is None or prior.box is None:
        return track
    centre_weight, size_weight = track.centre_weight + prior.centre_weight, track.size_weight + prior.size_weight
    centre = track.box.centre + (prior.box.centre - track.box.centre) * prior.centre_weight / centre_weight
    size = track.box.size + (prior.box.size - track.box.size) * prior.size_weight / size_weight
    box = Box(centre, size, track.box.rotation)
    return replace(track, box=box, centre_weight=centre_weight, size_weight=size_weight)


def prior_errors(crop: Crop) -> np.ndarray | None:
    """(7,) the standard deviations that are assumed of the centre, size and yaw of a crop's proposal or detection."""
    if crop.proposal:
        centre, size = (
            _PROPOSAL_CENTRE_ERROR * crop.proposal.centre_error,
            _PROPOSAL_SIZE_ERROR * crop.proposal.box.size,
        )
        return np.array([*[centre] * 3, *size, _PROPOSAL_YAW_ERROR])
    if crop.detection:
        return np.array([*[_CENTRE_ERROR] * 3, *_SIZE_ERROR * crop.detection.box.size, _YAW_ERROR])
    return None


def overruled(crop: Crop, estimate: ObjectEstimate) -> bool:
    """Whether the crop's detector is surer of plainly another object."""
    detection = _applicable_detection(crop)
    if detection is None or not detection.score > estimate.confidence:
        return False
    label, ratio = known_label(detection.label), detection.box.size.max() / estimate.box.size.max()
    other_kind = label != UNKNOWN and (label in VEHICLES) != (estimate.label in VEHICLES)
    return other_kind or not 1 / _OTHER_SIZE < ratio < _OTHER_SIZE


def _applicable_detection(crop: Crop) -> Detection | None:
    if crop.detection is None or crop.box:
        return None
    box = crop.detection.box
    plausible = box.size.min() > _MIN_SIZE and box.size.max() < MAX_EXTENT
    return crop.detection if plausible and box.contains(crop.canonical.origin[None], _MISS)[0] else None


def _from_detection(detection: Detection) -> Prior:
    """The way that it faces counts for nothing."""
    box, named = detection.box, np.array(LABELS) == known_label(detection.label)
    classes = _IS_ROAD_USER * (_ROAD_USER + _NAMED_CLASS * named)
    return Prior(box, _CENTRE_ERROR**-2, (_SIZE_ERROR * box.size) ** -2, _YAW_ERROR**-2, classes=classes)


def _from_proposal(proposal: Proposal) -> Prior:
    box = proposal.box
    oblong = max(1 - box.size[1] / box.size[0], 0)
    return Prior(
        box,
        centre_weight=(_PROPOSAL_CENTRE_ERROR * proposal.centre_error) ** -2,
        size_weight=(_PROPOSAL_SIZE_ERROR * box.size) ** -2,
        yaw_weight=(oblong / _PROPOSAL_YAW_ERROR) ** 2,
        classes=_PROPOSAL_WEIGHT * proposal.classes + _PROPOSAL_BIAS * _IS_ROAD_USER,
        crop_weight=_CROP_WEIGHT,
    )
