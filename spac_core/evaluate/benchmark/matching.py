"""Each cloud's nearest in a library. The search is exact: it skips only what a lower bound rules out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spac_core.evaluate.benchmark.bounds import lower_bounds
from spac_core.evaluate.benchmark.metrics import mean_square
from spac_core.progress import tracked


class Match(NamedTuple):
    distance: float
    reference: int


def best_matches(queries: Sequence[np.ndarray], library: Sequence[np.ndarray], both_ways: bool = True) -> list[Match]:
    """By CD-L2, whose mean over the queries is MMD; or only by the way from the query to the library's cloud."""
    outward = lower_bounds(queries, library)
    inward = lower_bounds(library, queries).T if both_ways else np.zeros_like(outward)
    matches = []
    for query, there, back in tracked(zip(queries, outward, inward, strict=True), "Matching clouds", len(queries)):
        best = Match(np.inf, -1)
        for index in np.argsort(there + back).tolist():
            if there[index] + back[index] >= best.distance:
                break
            distance = mean_square(query, library[index])
            if distance + back[index] < best.distance:
                best = min(best, Match(distance + (mean_square(library[index], query) if both_ways else 0), index))
        matches.append(best)
    return matches
