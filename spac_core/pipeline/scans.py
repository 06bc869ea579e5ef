"""Cutting one input cloud into crops. A cloud that cannot be cut raises ValueError and costs only itself."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from spac_core.geometry.free_space import FreeSpace
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.scene.sweep import Sweep
from spac_core.segmentation.clusters import group_rows

MAX_OBJECTS = 5000
"""In one message."""

ORIGIN = (0.0, 0.0, 0.0)
UP = (0.0, 0.0, 1.0)

TrackBy = Literal["auto", "ids", "position"]
"""auto trusts a detector's ids, but not an instance field: segmenters number their clusters anew in each frame."""


@dataclass(frozen=True, eq=False)
class Crop:
    instance: int
    rows: np.ndarray
    """(N,) its points' indices in the scan's cloud."""
    detection: Detection | None = None
    """The box that chose the points."""
    background: bool = False
    """A cluster whose size alone shows that it is no road user."""
    id: str = ""
    """What the input calls it, if anything."""
    ground: float = 0.0
    """Under a cluster, in metres above the sensor."""

    def track_id(self, by: TrackBy) -> str | None:
        trusted = by == "ids" or (by == "auto" and self.detection is not None)
        return self.id if trusted and self.id else None


@dataclass(frozen=True, eq=False)
class FrameContext:
    """What tracking must know of a frame. Its scans share one."""

    stream: Hashable
    """Equal for frames that follow each other in one coordinate frame."""
    stamp: float
    """Seconds."""
    pose: np.ndarray | None = None
    """(4, 4) from the cloud's frame to a fixed one."""
    track_by: TrackBy = "auto"


@dataclass(frozen=True, eq=False)
class Scan:
    """One input cloud and its crops."""

    cloud: Cloud
    crops: list[Crop]
    origin: np.ndarray
    """(3,) the sensor's position in the cloud's frame."""
    up: np.ndarray
    """(3,) the up direction in the cloud's frame."""
    free_space: FreeSpace | None = None
    """Of a whole sweep."""
    moment: FrameContext | None = None


def cut_crops(cloud: Cloud, origin: ArrayLike = ORIGIN, up: ArrayLike = UP, instance_field: str = "instance") -> Scan:
    """One crop for each value of the finite cloud's `instance_field`; without that field, one with instance 0."""
    instances = cloud.fields.get(instance_field, np.zeros(len(cloud), np.int32))
    whole = instances.dtype.kind in "iu" or (np.isfinite(instances) & (instances == np.round(instances))).all()
    if instances.ndim > 1 or not whole:
        raise ValueError(f"the field {instance_field!r} must hold one whole number for each point")
    if len(cloud) and float(instances.max()) - float(instances.min()) >= MAX_OBJECTS:
        _check_count(len(np.unique(instances)), f"values of {instance_field!r}")
    groups = {int(instances[rows[0]]): rows for rows in group_rows(instances)}
    crops = [Crop(key, rows, id=str(key) if instance_field in cloud.fields else "") for key, rows in groups.items()]
    return Scan(cloud, crops, np.asarray(origin, float), np.asarray(up, float))


def cut_sweep(
    cloud: Cloud,
    origin: ArrayLike = ORIGIN,
    up: ArrayLike = UP,
    detections: Sequence[Detection | None] | None = None,
) -> Scan:
    """The objects of a finite sweep: one for each detection, with its index as instance, or else one for each cluster.

    The detections' boxes are in the cloud's frame.
    """
    origin, up = np.asarray(origin, float), np.asarray(up, float)
    sweep = Sweep(cloud.points, origin, up)
    if detections is None:
        crops = [Crop(i, c.rows, background=not c.fits, ground=c.ground) for i, c in enumerate(sweep.clusters())]
    else:
        _check_count(len(detections), "detections")
        valid = {index: detection for index, detection in enumerate(detections) if detection}
        chosen = sweep.choose([detection.box for detection in valid.values()])
        crops = [Crop(i, rows, valid[i], id=valid[i].id) for i, rows in zip(valid, chosen, strict=True)]
    return Scan(cloud, crops, origin, up, FreeSpace(cloud.points, origin, up))


def _check_count(count: int, what: str) -> None:
    if count > MAX_OBJECTS:
        raise ValueError(f"{count} {what} in one message, but at most {MAX_OBJECTS} objects are accepted")
