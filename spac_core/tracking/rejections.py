"""The class beliefs of things that were never accepted. They have no box or velocity, so they are known by place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from spac_core.tracking.class_belief import ClassBelief

# A crop is of the same thing if its middle is within so many metres of one that was seen within so many seconds.
_NEAR, _RECENT = 0.7, 1.0
_MAX_PLACES = 4096


class Rejection(NamedTuple):
    middle: np.ndarray
    """(3,) metres, in the tracker's frame."""
    stamp: float
    belief: ClassBelief


class Rejections:
    def __init__(self) -> None:
        self._places: list[Rejection] = []

    def take(self, middles: np.ndarray, stamp: float) -> list[ClassBelief | None]:
        """Remove and return the belief from an earlier frame, if any, at each of the (N, 3) middles."""
        self._places = [place for place in self._places if place.stamp >= stamp - _RECENT]
        earlier = [place for place in self._places if place.stamp < stamp]
        if not earlier or not len(middles):
            return [None] * len(middles)
        nearest = KDTree([place.middle for place in earlier]).query(middles, distance_upper_bound=_NEAR)[1].tolist()
        taken = {id(earlier[index]) for index in nearest if index < len(earlier)}
        self._places = [place for place in self._places if id(place) not in taken]
        return [earlier[index].belief if index < len(earlier) else None for index in nearest]

    def add(self, rejections: Sequence[Rejection]) -> None:
        self._places = [*self._places, *rejections][-_MAX_PLACES:]
