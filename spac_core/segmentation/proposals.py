"""The first stage of finding road users in a bare sweep: where each may be, and which points are its."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain

import numpy as np

from spac_core.common.labels import LABELS, UNKNOWN, VEHICLES
from spac_core.common.limits import MIN_CROP_POINTS
from spac_core.geometry.boxes import Box
from spac_core.geometry.groups import group_rows
from spac_core.inference import Runner
from spac_core.segmentation.ground import Ground
from spac_core.segmentation.grouping import group_votes
from spac_core.segmentation.pillars import Obstacles, Pillars

WORTH_A_LOOK = 0.1
"""The least chance of being a road user at which the completer is asked."""
# Metres above its box up to which an object takes its pillars' points. What is higher hangs over it.
_HEADROOM = 0.35
# A vehicle leans with the ground over this many metres, less a slope that may be no more than kerbs and noise.
_SLOPE_SPAN, _SLOPE_NOISE = 5.0, 0.04


@dataclass(frozen=True, eq=False)
class Proposal:
    """What may be a road user. Metres."""

    rows: np.ndarray
    """(N,) its points."""
    box: Box
    """Standing on the ground. Either end may be its front."""
    centre_error: float
    """To expect of the box."""
    classes: np.ndarray
    """The logarithm of the chance of each of LABELS."""

    @property
    def is_likely(self) -> bool:
        return bool(np.exp(self.classes[LABELS.index(UNKNOWN)]) < 0.5)


def propose(network: Runner, obstacles: Obstacles, ground: Ground, least: float = WORTH_A_LOOK) -> list[Proposal]:
    """Those with a chance of `least` or more, in the level frame. Their rows are indices into the obstacles."""
    pillars = Pillars.of(obstacles, network.about["depth"])
    chances, offset, log_size, axis, error = network(pillars.features, *chain.from_iterable(pillars.levels))
    chance = 1 - chances[:, LABELS.index(UNKNOWN)]
    chance[0] = 0
    boxes, group_of = group_votes(pillars.places, chance, offset, log_size, axis, error)
    group_of[0] = -1

    groups = group_of.take(pillars.pillar_of)
    inside = np.flatnonzero(obstacles.points[:, 3] < np.append(boxes[:, 4] + _HEADROOM, 0).take(groups))
    members = np.flatnonzero(np.bincount(pillars.pillar_of.take(inside)))  # not those that only hang over it
    sums = np.full((len(boxes), len(LABELS)), 1e-6)
    np.add.at(sums, group_of[members], chances[members])
    means = sums / sums.sum(axis=1, keepdims=True)
    inside = inside[(1 - means[:, LABELS.index(UNKNOWN)] >= least).take(groups.take(inside))]
    crops = {
        int(groups[inside[rows[0]]]): inside[rows]
        for rows in group_rows(groups[inside].astype(np.min_scalar_type(len(boxes))))
        if len(rows) >= MIN_CROP_POINTS
    }
    chosen = list(crops)
    leaning = np.isin(np.array(LABELS)[means[chosen].argmax(axis=1)], VEHICLES)
    standing = _stand(boxes[chosen], ground, leaning)
    return [
        Proposal(crops[g], box, float(boxes[g, 6]), np.log(means[g])) for g, box in zip(chosen, standing, strict=True)
    ]


def _stand(boxes: np.ndarray, ground: Ground, leaning: np.ndarray) -> list[Box]:
    """The (G, 7) boxes of `Groups` on the ground: upright, or where (G,) `leaning` at right angles to it."""
    normals = ground.normals(boxes[:, :2], _SLOPE_SPAN)
    slopes = np.linalg.norm(normals[:, :2], axis=1, keepdims=True)
    normals[:, :2] *= leaning[:, None] * (1 - (_SLOPE_NOISE / slopes.clip(_SLOPE_NOISE)) ** 2)
    ups = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    lefts = np.cross(ups, np.column_stack([np.cos(boxes[:, 5]), np.sin(boxes[:, 5]), np.zeros(len(boxes))]))
    lefts /= np.linalg.norm(lefts, axis=1, keepdims=True)
    centres = np.column_stack([boxes[:, :2], ground.level(boxes) + boxes[:, 4] / 2])
    return Box.many(centres, boxes[:, 2:5], np.stack([np.cross(lefts, ups), lefts, ups], axis=2))
