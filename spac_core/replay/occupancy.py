"""Whether completion helps a planner: what the returns alone mark in a costmap, and what `obstacles` marks."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from spac_core.common.labels import ROAD_USERS
from spac_core.geometry.boxes import Box
from spac_core.geometry.footprints import filled_footprint
from spac_core.geometry.kernels.compiled import kernel
from spac_core.io.detections import known_label
from spac_core.pipeline.obstacles import CELL, SPACING, can_be_filled, obstacle_cloud
from spac_core.replay.finding import in_view
from spac_core.replay.scored_frame import ScoredFrame, moved
from spac_core.replay.statistics import Breakdown, Means, groups_of
from spac_core.segmentation.raised import LOWEST

RANGE = 30.0
"""Metres."""
HEADROOM = 2.0
"""Metres above the ground, beyond which a return is no obstacle to a road vehicle."""
_INTERVAL = 15 * 10**7
"""Nanoseconds. Frames that are closer than this show much the same, so the later one is skipped."""
_REACH = RANGE + 10
_SIDE = round(2 * _REACH / CELL)
# The bits of a cell.
_RETURN, _FILLED, _LABELLED, _COUNTED = 1, 2, 4, 8
_IN_PLACE = np.eye(4)


class OccupancyScores:
    def __init__(self, field_of_view: float) -> None:
        self._field_of_view = field_of_view
        self._footprints, self._road = Breakdown(), Means()
        self._stamp = -math.inf

    def add(self, scored: ScoredFrame) -> None:
        if scored.labels is None or abs(scored.stamp - self._stamp) < _INTERVAL:
            return
        self._stamp = scored.stamp
        grid = _marked(scored)
        for label in scored.labels:
            kind, box = known_label(label.label), label.box
            if can_be_filled(box) and math.hypot(*box.centre[:2]) < _REACH:
                cells = _cells(filled_footprint(_inset(box), SPACING, 0), _IN_PLACE)
                marks, grid[cells] = grid[cells], grid[cells] | _LABELLED
                if kind in ROAD_USERS and in_view(box, RANGE, self._field_of_view):
                    groups = groups_of(kind, math.hypot(*box.centre[:2]), len(scored.held[label]))
                    self._footprints.add(groups, _shares("footprint", marks))
        for sweep in (result.scan.sweep for result in scored.results if result.scan.sweep):
            if len(marks := _free_road(grid, sweep.points, sweep.heights, math.radians(self._field_of_view))):
                self._road.add(_shares("road_claimed", marks))

    def summary(self) -> dict[str, Any] | None:
        summary, road = self._footprints.summary(), self._road.summary()
        road["frames"] = road.pop("objects")
        return summary | {"free_road": road} if summary["all"]["objects"] or road["frames"] else None


def _inset(box: Box) -> Box:
    """By half a cell, so that only the cells that it mostly covers count as its own."""
    return replace(box, size=np.maximum(box.size - CELL, 0))


def _shares(name: str, marks: np.ndarray) -> dict[str, float]:
    bits = {name: _RETURN | _FILLED, f"crop_{name}": _RETURN}
    return {name: np.count_nonzero(marks & bit) / len(marks) for name, bit in bits.items()}


def _marked(scored: ScoredFrame) -> np.ndarray:
    """The cells about the sensor, by rows, and a last one for all that is outside."""
    grid = np.zeros(_SIDE**2 + 1, np.uint8)
    for result in scored.results:
        points, sweep = (cloud := obstacle_cloud(result)).points, result.scan.sweep
        cells, count = _cells(points, scored.to_level), np.count_nonzero(cloud.fields["observed"])
        grid[cells[count:]] |= _FILLED
        if sweep:
            level = moved(points[:count], scored.to_level)
            grid[cells[:count][level[:, 2] - sweep.ground.level(level) < HEADROOM]] |= _RETURN
        else:
            grid[cells[:count]] |= _RETURN
    grid[-1] = 0
    return grid


@kernel
def _cell(x: float, y: float) -> int:
    inside = abs(x) < _REACH - CELL and abs(y) < _REACH - CELL
    return int((x + _REACH) / CELL) * _SIDE + int((y + _REACH) / CELL) if inside else _SIDE**2


@kernel
def _cells(points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """(N,) for (N, 3) points under a (4, 4) transform."""
    cells, (xx, xy, xz, x0), (yx, yy, yz, y0) = np.empty(len(points), np.intp), transform[0], transform[1]
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        cells[i] = _cell(xx * x + xy * y + xz * z + x0, yx * x + yy * y + yz * z + y0)
    return cells


@kernel
def _free_road(grid: np.ndarray, points: np.ndarray, heights: np.ndarray, field_of_view: float) -> np.ndarray:
    """The marks of each cell in view that holds a return on the ground and no label."""
    marks, count, least_cosine = np.empty(len(points), np.uint8), 0, math.cos(field_of_view / 2)
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        distance = math.sqrt(x * x + y * y)
        if abs(heights[i]) < LOWEST / 2 and distance < RANGE and x >= least_cosine * distance:
            cell = _cell(x, y)
            if not grid[cell] & (_LABELLED | _COUNTED):
                marks[count], count = grid[cell], count + 1
                grid[cell] |= _COUNTED
    return marks[:count]
