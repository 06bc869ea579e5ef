"""For a detector: the whole input as it came, and then the generated points."""

from typing import Any, NamedTuple

import numpy as np

from spac_core.common.labels import class_number
from spac_core.geometry.nearest import nearest_rows
from spac_core.io.cloud import Cloud, unused_name
from spac_core.io.pointcloud2 import Make, decode, extend
from spac_core.pipeline.results import ScanResult


class _Additions(NamedTuple):
    """To an input of N points."""

    points: np.ndarray
    """(M, 3) generated."""
    donors: np.ndarray
    """(M,) the index of the nearest input point of the same object, whose other fields each takes."""
    fields: dict[str, np.ndarray]
    """Each (N + M,)."""


def scene_cloud(result: ScanResult, whole: Cloud) -> Cloud:
    """`whole` is the scan's cloud, with any missing returns that were taken out of it."""
    points, donors, added = _additions(result, whole)
    rows = np.concatenate([np.arange(len(whole)), donors])
    taken = {*whole.fields, *added}
    kept = {unused_name(name, taken) if name in added else name: values[rows] for name, values in whole.fields.items()}
    return Cloud(np.concatenate([whole.points, points]), kept | added, whole.viewpoint)


def scene_message(result: ScanResult, make: Make) -> Any:
    """For a scan that came as a message."""
    message = result.scan.cloud.message
    complete = len(result.scan.cloud) == message.width * message.height
    whole = result.scan.cloud if complete else decode(message, keep_missing=True)
    return extend(message, *_additions(result, whole), make)


def _additions(result: ScanResult, whole: Cloud) -> _Additions:
    scan, count = result.scan, len(whole)
    in_whole = np.arange(count) if count == len(scan.cloud) else whole.return_rows()
    owners = np.full(count, len(result.objects), np.int32)
    generated, donors = [whole.points[:0]], [in_whole[:0]]
    for index, crop in enumerate(result.objects):
        rows, made = in_whole.take(crop.rows), crop.completion.points[len(crop.rows) :]
        owners[rows] = index
        if len(made):
            generated.append(made)
            donors.append(rows.take(nearest_rows(made, crop.points)))
    rows = np.concatenate(donors)
    owners = np.concatenate([owners, owners.take(rows)])
    labels = np.array([*(class_number(item.label) for item in result.detections()), 0], np.uint8)
    fields = {
        "instance": result.instances(with_background=True).take(owners),
        "observed": (np.arange(len(owners)) < count).view(np.uint8),
        "label": labels.take(owners),
    }
    return _Additions(np.concatenate(generated), rows, fields)
