"""The record of one object, from cutting to publishing."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from spac_core.common.labels import UNKNOWN
from spac_core.completion.results import Completion
from spac_core.geometry.boxes import Box
from spac_core.geometry.canonical import CanonicalCrop
from spac_core.geometry.free_space import FreeSpace
from spac_core.inference import ObjectEstimate, Prior
from spac_core.io.detections import Detection, known_label
from spac_core.segmentation.proposals import Proposal


@dataclass(eq=False)
class Crop:
    """Metres, in the frame of the cloud that it was cut from. Each step fills in its own fields."""

    # From cutting.
    points: np.ndarray
    """(N, 3) finite."""
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    """(N,) their indices, if they were cut from a larger cloud."""
    instance: int = 0
    id: str = ""
    """What the input calls it, if anything."""
    box: Box | None = None
    """The caller's word that it is an object in just this box."""
    detection: Detection | None = None
    """A detector's box, which may be well off."""
    proposal: Proposal | None = None

    # From the sensor.
    origin: np.ndarray = field(default_factory=lambda: np.zeros(3))
    """(3,) the sensor's position."""
    up: np.ndarray = field(default_factory=lambda: np.array([0.0, 0.0, 1.0]))
    free_space: FreeSpace | None = None

    # From screening. These are set only if the crop passed.
    usable: np.ndarray = field(init=False)
    """Indices of the points that `canonical` was sampled from."""
    canonical: CanonicalCrop = field(init=False)

    # From tracking.
    track_key: Hashable = None
    """An id that is trusted to stay with the object."""
    history: Prior | None = None
    """What earlier frames say of it."""
    track: int | None = None

    # From the networks.
    class_evidence: np.ndarray = field(init=False)
    """The logarithm of the chance of each of LABELS, by this frame alone."""
    estimate: ObjectEstimate | None = None
    """None unless it is accepted as a road user."""
    completion: Completion = field(init=False)

    @property
    def published(self) -> Detection:
        """Its box, class, score and id. One that was passed through keeps those of its detector."""
        result, given = self.completion, self.detection
        identity = self.id or ("" if result.track is None else str(result.track))
        if given and result.refusal:
            label = known_label(given.label)
            return Detection(given.box, given.label or label if label == UNKNOWN else label, given.score, identity)
        return Detection(result.box, result.label, result.confidence, identity)
