"""For a tracker: the road users as a table, in the form of a cloud."""

import numpy as np

from spac_core.common.labels import ROAD_USERS, class_number
from spac_core.completion.crop import Crop
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.pipeline.results import ScanResult

_BOX_ERRORS = ("along", "across", "up", "length", "width", "height", "yaw")
_MEASURES = (
    *("score", "length", "width", "height", "yaw", "qx", "qy", "qz", "qw", "vx", "vy", "vz"),
    *(f"sigma_{name}" for name in (*_BOX_ERRORS, "velocity")),
)
_ROW = np.dtype(
    [("id", "i4"), ("index", "i4"), ("label", "u1"), ("completed", "u1"), *((name, "f4") for name in _MEASURES)]
)


def track_cloud(result: ScanResult) -> Cloud:
    """A point at the centre of each road user's box. What is not known is NaN, or as an id -1."""
    listed = enumerate(zip(result.objects, result.detections(), strict=True))
    users = [(index, crop, item) for index, (crop, item) in listed if item.label in ROAD_USERS]
    table = np.array([_row(*user) for user in users], _ROW)
    centres = np.array([item.box.centre for _, _, item in users], result.scan.cloud.points.dtype).reshape(-1, 3)
    return Cloud(centres, {name: table[name] for name in _ROW.names or ()})


def _row(index: int, crop: Crop, item: Detection) -> tuple[float, ...]:
    track, box = crop.completion.track, item.box
    return (
        *(-1 if track is None else track, index, class_number(item.label), not crop.completion.refusal),
        *(item.score, *box.size, box.yaw, *box.orientation),
        *([np.nan] * 3 if item.velocity is None else item.velocity),
        *([np.nan] * len(_BOX_ERRORS) if item.box_error is None else item.box_error),
        np.nan if item.velocity_error is None else item.velocity_error,
    )
