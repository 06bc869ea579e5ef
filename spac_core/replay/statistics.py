"""Summaries of a stream whose memory does not grow with its length."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from spac_core.geometry.canonical import spread_indices

T = TypeVar("T")

RANGE_EDGES = (0, 10, 20, 30, 50)
POINT_EDGES = (0, 20, 80, 300, 1000)

Groups = Mapping[str, str]
"""An object's place in each breakdown, such as {"by_class": "vehicle"}."""


class Means:
    """The running mean of each named figure."""

    def __init__(self) -> None:
        self._sums: dict[str, float] = defaultdict(float)
        self._weights: dict[str, int] = defaultdict(int)

    def add(self, figures: Mapping[str, float], weight: int = 1) -> None:
        for name, value in figures.items():
            if math.isfinite(value):
                self._sums[name] += float(value) * weight
                self._weights[name] += weight

    def summary(self) -> dict[str, float]:
        means = {name: round(total / self._weights[name], 4) for name, total in self._sums.items()}
        return {"objects": next(iter(self._weights.values()), 0)} | means


class Breakdown:
    """Means over all objects, and by class, range and number of points."""

    def __init__(self) -> None:
        self._all = Means()
        self._parts: dict[str, dict[str, Means]] = defaultdict(lambda: defaultdict(Means))

    def add(self, groups: Groups, figures: Mapping[str, float], weight: int = 1) -> None:
        self._all.add(figures, weight)
        for breakdown, group in groups.items():
            self._parts[breakdown][group].add(figures, weight)

    def summary(self) -> dict[str, Any]:
        return {"all": self._all.summary()} | {
            breakdown: {group: parts[group].summary() for group in sorted(parts, key=_lower_edge)}
            for breakdown, parts in self._parts.items()
        }


class Percentiles:
    """Of positive values, to 1%."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    def add(self, value: float) -> None:
        self._counts[round(100 * math.log(max(value, 1e-9)))] += 1

    def summary(self) -> dict[str, float]:
        if not self._counts:
            return {}
        levels, counts = np.array(sorted(self._counts.items())).T
        shares = {"p50": 0.5, "p90": 0.9, "p99": 0.99, "max": 1.0}
        places = {name: np.searchsorted(counts.cumsum(), share * counts.sum()) for name, share in shares.items()}
        return {name: round(math.exp(levels[place] / 100), 2) for name, place in places.items()}


class EvenSample(Generic[T]):
    """At most `capacity` items, evenly spaced over all that were offered."""

    def __init__(self, capacity: int) -> None:
        self.items: list[T] = []
        self.stride = 1
        self._capacity, self._offered = capacity, 0

    def offer(self, build: Callable[[], T]) -> None:
        """`build` is called only for an item that is kept."""
        if self._offered % self.stride == 0:
            self.items.append(build())
            if len(self.items) > self._capacity:
                self.items, self.stride = self.items[::2], 2 * self.stride
        self._offered += 1


def groups_of(label: str, distance: float, points: int) -> Groups:
    return {"by_class": label, "by_range_m": _bin(distance, RANGE_EDGES), "by_points": _bin(points, POINT_EDGES)}


def thinned(points: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` rows, spread over all of them."""
    return points.take(spread_indices(len(points), limit), axis=0)


def _bin(value: float, edges: tuple[int, ...]) -> str:
    index = sum(value >= edge for edge in edges[1:])
    return f"{edges[index]}-{edges[index + 1]}" if index + 1 < len(edges) else f"{edges[-1]}+"


def _lower_edge(group: str) -> str:
    return group.split("-", maxsplit=1)[0].rstrip("+").zfill(20)
