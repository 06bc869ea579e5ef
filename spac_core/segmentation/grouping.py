"""From the pillars' votes to objects. Pillars that vote for one place are one object, whether or not they touch."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from spac_core.geometry.kernels.compiled import kernel

# A pillar votes if its chance of being on a road user is over this.
_VOTER = 0.1
# Votes agree within these shares of the object's length and width, and in any case within so many metres.
_AGREEMENT, _LEAST_AGREEMENT = 0.3, 0.25
# Metres beyond its box within which an object takes the pillars that voted for it, and those that did not vote.
_VOTER_MARGIN, _BYSTANDER_MARGIN = 0.5, 0.1
# The votes of a long vehicle's ends fall short, so its box grows over sure voters within so many expected errors.
_GROWTH, _SURE = 4.0, 0.7


class Groups(NamedTuple):
    """G objects, the most strongly supported first."""

    boxes: np.ndarray
    """(G, 7) x, y, length, width, height, yaw, and the error to expect of the centre."""
    group_of: np.ndarray
    """(P,) each pillar's object, or -1."""


def group_votes(
    places: np.ndarray,
    chance: np.ndarray,
    offset: np.ndarray,
    log_size: np.ndarray,
    axis: np.ndarray,
    error: np.ndarray,
) -> Groups:
    """Group P pillars at (P, 2) places, each with its chance of being on a road user and the fields of its vote."""
    voters = np.flatnonzero(chance > _VOTER)
    voters = voters[np.argsort(places[voters, 0] + offset[voters, 0])]
    votes = np.column_stack([places[voters] + offset[voters], log_size[voters], axis[voters], error[voters]])
    votes, support = votes.astype(np.float64), chance[voters].astype(np.float64)
    weights = support / votes[:, 7] ** 2
    cluster_of, boxes = _mean_shift(votes, weights, np.argsort(-weights * np.exp(votes[:, 2])))
    order = np.argsort(-np.bincount(cluster_of, support, len(boxes)))
    kept, merged_into = _suppress(boxes, order)
    group_of = np.full(len(places), -1)
    group_of[voters] = merged_into[cluster_of]
    boxes = boxes[kept]
    _lengthen(boxes, places, np.where(chance > _SURE, group_of, -1))
    _claim(places, np.argsort(places[:, 0]), boxes, group_of)
    return Groups(boxes, group_of)


@kernel
def _offsets(box: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """A place's offsets from the middle of a box, along it and across it."""
    cos, sin, dx, dy = math.cos(box[5]), math.sin(box[5]), x - box[0], y - box[1]
    return cos * dx + sin * dy, cos * dy - sin * dx


@kernel
def _outside(box: np.ndarray, x: float, y: float) -> float:
    """How far a place is outside a box's footprint; negative inside."""
    along, across = _offsets(box, x, y)
    return max(abs(along) - box[2] / 2, abs(across) - box[3] / 2)


@kernel
def _as_box(vote: np.ndarray) -> np.ndarray:
    yaw = math.atan2(vote[6], vote[5]) / 2
    return np.array([vote[0], vote[1], math.exp(vote[2]), math.exp(vote[3]), math.exp(vote[4]), yaw, vote[7]])


@kernel
def _mean_shift(votes: np.ndarray, weights: np.ndarray, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each vote's cluster, and each cluster's box. The (V, 8) votes are sorted by x."""
    cluster_of, boxes, count = np.full(len(votes), -1), np.empty((len(votes), 7)), 0
    xs = votes[:, 0].copy()
    for seed in seeds:
        if cluster_of[seed] >= 0:
            continue
        box = _as_box(votes[seed])
        for last in (False, True):
            length, width = max(_AGREEMENT * box[2], _LEAST_AGREEMENT), max(_AGREEMENT * box[3], _LEAST_AGREEMENT)
            reach, sums, total = max(length, width), weights[seed] * votes[seed], weights[seed]
            for i in range(np.searchsorted(xs, box[0] - reach), np.searchsorted(xs, box[0] + reach)):
                if cluster_of[i] < 0 and i != seed and abs(votes[i, 1] - box[1]) < reach:
                    along, across = _offsets(box, votes[i, 0], votes[i, 1])
                    if (along / length) ** 2 + (across / width) ** 2 < 1:
                        for k in range(8):
                            sums[k] += weights[i] * votes[i, k]
                        total += weights[i]
                        cluster_of[i] = count if last else -1
            box = _as_box(sums / total)
        cluster_of[seed], boxes[count] = count, box
        count += 1
    return cluster_of, boxes[:count]


@kernel
def _suppress(boxes: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """No object's middle is inside another, so such a cluster joins the stronger one.

    Returns the clusters that are kept, in this order, and for each cluster its place among those.
    """
    kept, merged_into, count = np.empty(len(boxes), np.intp), np.empty(len(boxes), np.intp), 0
    for cluster in order:
        x, y = boxes[cluster, 0], boxes[cluster, 1]
        merged_into[cluster] = count
        for k in range(count):
            box = boxes[kept[k]]
            if max(abs(x - box[0]), abs(y - box[1])) < box[2] and _outside(box, x, y) < 0:
                merged_into[cluster] = k
                break
        if merged_into[cluster] == count:
            kept[count] = cluster
            count += 1
    return kept[:count], merged_into


@kernel
def _lengthen(boxes: np.ndarray, places: np.ndarray, group_of: np.ndarray) -> None:
    """Move each box's ends out to its pillars that lie in line with it."""
    rears, fronts = -boxes[:, 2] / 2, boxes[:, 2] / 2
    for i in np.flatnonzero(group_of >= 0):
        group = group_of[i]
        box = boxes[group]
        along, across = _offsets(box, places[i, 0], places[i, 1])
        in_line = abs(across) < box[3] / 2 + _VOTER_MARGIN
        if in_line and _VOTER_MARGIN < abs(along) - box[2] / 2 < _GROWTH * box[6]:
            rears[group], fronts[group] = min(rears[group], along), max(fronts[group], along)
    boxes[:, 0] += (fronts + rears) / 2 * np.cos(boxes[:, 5])
    boxes[:, 1] += (fronts + rears) / 2 * np.sin(boxes[:, 5])
    boxes[:, 2] = fronts - rears


@kernel
def _claim(places: np.ndarray, by_x: np.ndarray, boxes: np.ndarray, group_of: np.ndarray) -> None:
    """Drop the voters that are far from their box, and give a box the pillars in it that are in no other.

    With those that did not vote, the completer sees what really stands there, and not a car carved from a hedge.
    """
    for i in range(len(places)):
        if group_of[i] >= 0 and _outside(boxes[group_of[i]], places[i, 0], places[i, 1]) > _VOTER_MARGIN:
            group_of[i] = -1
    xs = places[:, 0][by_x]
    for group, box in enumerate(boxes):
        reach = math.hypot(box[2], box[3]) / 2 + 2 * _BYSTANDER_MARGIN
        for i in by_x[np.searchsorted(xs, box[0] - reach) : np.searchsorted(xs, box[0] + reach)]:
            x, y = places[i, 0], places[i, 1]
            if abs(y - box[1]) < reach and _outside(box, x, y) < _BYSTANDER_MARGIN:
                is_free = group_of[i] < 0 or _outside(boxes[group_of[i]], x, y) > _BYSTANDER_MARGIN
                group_of[i] = group if is_free else group_of[i]
