"""The record of one object, from cutting to publishing."""

from __future__ import annotations

from collections.abc import Container, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spac_core.common.labels import ROAD_USERS
from spac_core.completion.results import Completion
from spac_core.geometry.boxes import Box
from spac_core.geometry.canonical import CanonicalCrop
from spac_core.geometry.free_space import FreeSpace
from spac_core.inference import ObjectEstimate, ObjectShape, Prior
from spac_core.io.detections import Detection
from spac_core.segmentation.proposals import Proposal


class Tracked(NamedTuple):
    """What its track says of a crop that was accepted. These become fields of its `Completion`."""

    track: int
    box_error: np.ndarray
    velocity: np.ndarray | None
    velocity_error: float | None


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
    classes: Container[str] = ROAD_USERS
    """As one of these it is completed. Any other road user gets its box and its track, but no points."""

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
    tracked: Tracked | None = None

    # From the networks.
    class_evidence: np.ndarray = field(init=False)
    """The logarithm of the chance of each of LABELS, by this frame alone."""
    estimate: ObjectEstimate | None = None
    """None unless it is accepted as a road user."""
    shape: ObjectShape | None = None
    """Of an accepted road user: generated now, or kept from an earlier frame."""
    completion: Completion = field(init=False)
