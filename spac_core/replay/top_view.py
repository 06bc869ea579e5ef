"""The frames that the report plays from above: a bounded number, however long the bag."""

import base64
import math
from functools import partial
from typing import Any

import numpy as np

from spac_core.geometry.boxes import Box
from spac_core.io.detections import known_label
from spac_core.replay.finding import WANTED_RANGE
from spac_core.replay.scored_frame import ScoredFrame, Sighting
from spac_core.replay.statistics import EvenSample, thinned
from spac_core.segmentation.ground import CLEARANCE

FRAMES, BOXES, CELLS = 200, 80, 4000
"""At most; the last two are for a frame."""
_SIDE = 256
"""Cells across the backdrop, so that a place is two bytes."""
_TALLEST = 2.5
"""Metres above the ground. Crowns of trees would hide the street."""


class TopView:
    def __init__(self) -> None:
        self._frames: EvenSample[dict[str, Any]] = EvenSample(FRAMES)

    def add(self, scored: ScoredFrame) -> None:
        self._frames.offer(partial(_frame, scored))

    def summary(self) -> dict[str, Any]:
        return {"reach": WANTED_RANGE, "cells": _SIDE, "frames": self._frames.items}


def _frame(scored: ScoredFrame) -> dict[str, Any]:
    """About the sensor, with x ahead. `pose` is its x, y and yaw in the fixed frame."""
    objects = [item for item in scored.sightings if item.completed and _is_near(item.box)]
    labels = [label for label in scored.labels or () if _is_near(label.box)]
    (cos, _, _, x), (sin, _, _, y) = scored.to_fixed[:2].tolist()
    return {
        "number": scored.number,
        "seconds": scored.stamp / 1e9,
        "pose": [x, y, math.atan2(sin, cos)],
        "backdrop": base64.b64encode(_backdrop(scored).tobytes()).decode(),
        "objects": list(map(_object, objects[:BOXES])),
        "labels": [[*_outline(k.box), known_label(k.label), k in scored.misses] for k in labels[:BOXES]],
    }


def _object(sighting: Sighting) -> list[Any]:
    item = sighting.detection
    velocity = [0, 0] if item.velocity is None else item.velocity[:2].round(1).tolist()
    return [*_outline(item.box), item.label, sighting.is_phantom, sighting.source.completion.track, *velocity]


def _outline(box: Box) -> list[float]:
    return np.round([*box.centre[:2], *box.size[:2], box.yaw], 2).tolist()  # type: ignore[no-any-return]


def _is_near(box: Box) -> bool:
    return bool(np.abs(box.centre[:2]).max() < WANTED_RANGE)


def _backdrop(scored: ScoredFrame) -> np.ndarray:
    """(N, 2) uint8 cells that hold a return above the ground."""
    sweep = next((result.scan.sweep for result in scored.results), None)
    if sweep:
        points = sweep.points.take(np.flatnonzero((sweep.heights > CLEARANCE) & (sweep.heights < _TALLEST)), axis=0)
    else:
        points = scored.cloud
    # A border of one cell takes all that is outside.
    x, y = ((points[:, axis] * (_SIDE / 2 / WANTED_RANGE) + _SIDE / 2 + 1).clip(0, _SIDE + 1) for axis in (0, 1))
    grid = np.zeros((_SIDE + 2, _SIDE + 2), bool)
    grid[x.astype(np.intp), y.astype(np.intp)] = True
    return thinned(np.argwhere(grid[1:-1, 1:-1]), CELLS).astype(np.uint8)
