"""For a planner: every return that is not ground, and each road user's footprint filled in."""

import math
from contextlib import suppress

import numpy as np

from spac_core.common.labels import ROAD_USERS
from spac_core.common.limits import MAX_EXTENT
from spac_core.geometry.boxes import Box
from spac_core.geometry.footprints import filled_footprint
from spac_core.io.cloud import Cloud
from spac_core.pipeline.results import ScanResult
from spac_core.pipeline.scans import Scan
from spac_core.segmentation.raised import raised_returns
from spac_core.segmentation.sweep import Sweep, SweepError

CELL = 0.05
"""Metres: a grid this fine has no hole in a footprint, however the two are turned."""
SPACING = 0.99 * CELL / math.sqrt(2)
_HEIGHT = 0.5
"""Metres above its floor at which a footprint is drawn, to be within any costmap's band of heights."""
MAX_AREA = 1200.0
"""Square metres of footprints, the nearest first: about a million points."""


def obstacle_cloud(result: ScanResult) -> Cloud:
    """The returns and then the footprints, with the field `observed`."""
    scan, rows = result.scan, obstacle_rows(result.scan)
    filled = (filled_footprint(box, SPACING, min(_HEIGHT, box.size[2] / 2)) for box in footprints(result))
    points = np.concatenate([scan.cloud.points.take(rows, axis=0), *filled], dtype=scan.cloud.points.dtype)
    cloud = Cloud(points, {"observed": (np.arange(len(points)) < len(rows)).view(np.uint8)})
    return cloud.where(scan.scope.wanted(points, scan.origin))


def footprints(result: ScanResult) -> list[Box]:
    """The boxes that are filled in."""
    boxes = [item.box for item in result.detections() if item.label in ROAD_USERS and can_be_filled(item.box)]
    boxes.sort(key=lambda box: math.dist(box.centre, result.scan.origin))
    return boxes[: np.searchsorted(np.cumsum([box.size[0] * box.size[1] for box in boxes]), MAX_AREA)]


def can_be_filled(box: Box) -> bool:
    """A detector's box may be of any size."""
    return bool(box.size.max() < MAX_EXTENT)


def obstacle_rows(scan: Scan) -> np.ndarray:
    """Indices of the returns that are not ground. Crops hold no ground, unless they come with their street."""
    if scan.sweep:
        return raised_returns(scan.sweep)
    raised = np.ones(len(scan.cloud), bool)
    if len(scan.background):
        with suppress(SweepError):
            street = raised_returns(Sweep(scan.cloud.points, scan.origin, scan.up))
            raised[scan.background] = False
            raised[street] = True
    return np.flatnonzero(raised)
