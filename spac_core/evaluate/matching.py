"""Each cloud's nearest in a library. The search is exact: it skips only what a lower bound rules out."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import NamedTuple

import numpy as np
import torch

from spac_core.common.progress import tracked
from spac_core.evaluate.bounds import lower_bounds
from spac_core.evaluate.metrics import mean_square


class Match(NamedTuple):
    distance: float
    reference: int


def best_matches(queries: Sequence[np.ndarray], library: Sequence[np.ndarray], both_ways: bool = True) -> list[Match]:
    """By CD-L2, whose mean over the queries is MMD; or only by the way from the query to the library's cloud."""
    outward = lower_bounds(queries, library)
    inward = lower_bounds(library, queries).T if both_ways else np.zeros_like(outward)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        matches = pool.map(best_match, queries, repeat(library), outward, inward, repeat(both_ways))
        return list(tracked(matches, "Matching clouds", len(queries)))


def best_match(
    query: np.ndarray, library: Sequence[np.ndarray], there: np.ndarray, back: np.ndarray, both_ways: bool = True
) -> Match:
    """Given lower bounds on the way `there` to each of the library's clouds, and on the way `back`."""
    best = Match(np.inf, -1)
    for index in np.argsort(there + back).tolist():
        if there[index] + back[index] >= best.distance:
            break
        distance = mean_square(query, library[index])
        if distance + back[index] < best.distance:
            best = min(best, Match(distance + (mean_square(library[index], query) if both_ways else 0), index))
    return best
