"""For labelling: a result's objects as records, and as a data set for OpenPCDet."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spac_core.geometry.canonical import level_frame
from spac_core.geometry.rigid import into_frame
from spac_core.io.object_lines import object_record
from spac_core.io.ownership import Ledger, require_own
from spac_core.pipeline.results import ScanResult

_OPENPCDET_CLASSES = {
    "vehicle": "Vehicle",
    "large_vehicle": "Vehicle",
    "pedestrian": "Pedestrian",
    "cyclist": "Cyclist",
}


def object_records(result: ScanResult) -> list[dict[str, Any]]:
    return [
        object_record(item)
        | {"track": done.track, "instance": crop.instance, "points": len(crop.rows)}
        | {"refusal": done.refusal.value if done.refusal else None}
        for crop, item in zip(result.objects, result.detections(), strict=True)
        for done in [crop.completion]
    ]


class OpenPcdetFolder:
    """In the layout of OpenPCDet's custom data set, whose frame has the sensor at its origin and z up."""

    def __init__(self, out: Path) -> None:
        self._folder = out / "openpcdet"
        self._ledger = Ledger(self._folder)

    def write(self, name: str, results: Sequence[ScanResult]) -> None:
        """points/NAME.npy and labels/NAME.txt, from the results of one frame."""
        origin, axes = results[0].scan.origin, level_frame(results[0].scan.up)
        clouds, lines = [result.scan.cloud for result in results], []
        tables = [np.column_stack([into_frame(cloud.points, axes, origin), cloud.intensity()]) for cloud in clouds]
        for item in (item for result in results for item in result.detections() if item.label in _OPENPCDET_CLASSES):
            forwards, left, _ = item.box.rotation[:, 0] @ axes
            numbers = *(item.box.centre - origin) @ axes, *item.box.size, np.arctan2(left, forwards)
            lines.append(" ".join([*(f"{number:.3f}" for number in numbers), _OPENPCDET_CLASSES[item.label]]) + "\n")
        points, labels = self._folder / "points" / f"{name}.npy", self._folder / "labels" / f"{name}.txt"
        require_own([points, labels], self._ledger.holds)  # a label that was corrected by hand is no longer ours
        with self._ledger.recording(points) as path:
            np.save(path, np.concatenate(tables).clip(-1e30, 1e30).astype(np.float32))
        with self._ledger.recording(labels) as path:
            path.write_text("".join(lines), encoding="ascii")
