"""A frame's results and its truth, all in one level frame with the sensor at the origin, ready to be scored."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from spac_core.completion.crop import Crop
from spac_core.completion.publishing import published
from spac_core.geometry.boxes import Box
from spac_core.geometry.overlap import inside_label
from spac_core.geometry.rigid import out_of_frame
from spac_core.io.detections import Detection
from spac_core.pipeline import ScanResult


def moved(points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """(N, 3) points under a (4, 4) transform. Huge values are clipped, so that no score overflows."""
    return out_of_frame(points.clip(-1e9, 1e9), transform[:3, :3], transform[:3, 3])


@dataclass(eq=False)
class Sighting:
    """One object in one frame. Scorers add to `figures`, and say what they compared it with."""

    source: Crop
    given: np.ndarray
    """(N, 3) the whole input cloud that its crop is from, in its own frame."""
    to_level: np.ndarray
    figures: dict[str, float] = field(default_factory=dict)
    track: int | None = None
    label: Detection | None = None
    surface: np.ndarray | None = None
    is_phantom: bool = False

    @property
    def completed(self) -> bool:
        return self.source.completion.refusal is None

    @cached_property
    def points(self) -> np.ndarray:
        return moved(self.source.completion.points, self.to_level)

    @property
    def observed(self) -> np.ndarray:
        return self.points[: len(self.source.rows)]

    @property
    def generated(self) -> np.ndarray:
        return self.points[len(self.source.rows) :]

    @cached_property
    def detection(self) -> Detection:
        """As it was published."""
        return published(self.source).transformed(self.to_level)

    @property
    def box(self) -> Box:
        return self.detection.box

    @cached_property
    def centroid(self) -> np.ndarray:
        """(3,) of the observed points."""
        observed = self.source.completion.points[: len(self.source.rows)]
        return moved(np.full(len(observed), 1 / len(observed)) @ observed, self.to_level)

    @property
    def displacement(self) -> float:
        """Mean metres from each input point to its place in the output."""
        rows = self.source.rows
        shifts = self.source.completion.points[: len(rows)] - self.given.take(rows, axis=0)
        return float(np.sqrt(np.einsum("ij,ij->i", shifts, shifts)).mean())

    @property
    def distance(self) -> float:
        return float(np.hypot(*self.centroid[:2]))


@dataclass(frozen=True, eq=False)
class ScoredFrame:
    number: int
    stamp: int
    """Nanoseconds."""
    sightings: list[Sighting]
    cloud: np.ndarray
    """(N, 3) all the points that were given to be completed."""
    sweep: np.ndarray | None
    """(N, 3) the whole scan."""
    to_fixed: np.ndarray
    """(4, 4) to a fixed frame such as odom, or to the cloud's frame where that is unknown."""
    labels: list[Detection] | None
    surfaces: list[np.ndarray]
    """Each object's true (N, 3) surface."""
    results: list[ScanResult] = field(default_factory=list)
    to_level: np.ndarray = field(default_factory=lambda: np.eye(4))
    """(4, 4) from the frame of the `results`."""
    misses: list[Detection] = field(default_factory=list)
    """The labels that should have been found and were not, once they are scored."""

    @cached_property
    def held(self) -> dict[Detection, np.ndarray]:
        """The (N, 3) points of the cloud that each label holds."""
        return {label: self.cloud[inside_label(self.cloud, label.box)] for label in self.labels or ()}

    def match(self, box: Box, taken: set[Sighting]) -> Sighting | None:
        """The object with most points among those whose observed points centre on a true box. Adds it to `taken`."""
        inside = (self.sightings[index] for index in np.flatnonzero(box.contains(self._centroids, margin=0.3)))
        best = max((item for item in inside if item not in taken), key=lambda item: len(item.observed), default=None)
        taken.update([best] if best else [])
        return best

    @cached_property
    def _centroids(self) -> np.ndarray:
        return np.reshape([sighting.centroid for sighting in self.sightings], (-1, 3))
