"""Cutting one input cloud into crops. A cloud that cannot be cut raises ValueError and costs only itself."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from spac_core.common.limits import MAX_EXTENT, MAX_OBJECTS
from spac_core.completion.completer import Completer
from spac_core.completion.crop import Crop
from spac_core.geometry.groups import group_rows
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.pipeline.scope import Scope
from spac_core.segmentation.sweep import Sweep

TrackBy = Literal["auto", "ids", "position"]
"""auto trusts a detector's ids, but not an instance field: segmenters number their clusters anew in each frame."""

ORIGIN = (0.0, 0.0, 0.0)
UP = (0.0, 0.0, 1.0)
EVERYTHING = Scope()
BACKGROUND = -1
"""The instance of a bare sweep's points that are neither ground nor a road user."""


@dataclass(frozen=True, eq=False)
class FrameContext:
    """What tracking must know of a frame, which is all the clouds of one time. Its scans share one."""

    stream: Hashable
    """Equal for frames that follow each other in one tf frame."""
    stamp: float
    """Seconds."""
    pose: np.ndarray | None = None
    """(4, 4) from the cloud's tf frame to a fixed one."""
    track_by: TrackBy = "auto"


@dataclass(frozen=True, eq=False)
class Scan:
    """One input cloud and its crops."""

    cloud: Cloud
    crops: list[Crop]
    origin: np.ndarray
    """(3,) the sensor's position among the cloud's points."""
    up: np.ndarray
    """(3,)"""
    background: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    """Indices of the points that are passed through, unless they turn out to be an object's."""
    background_instance: int = BACKGROUND
    context: FrameContext | None = None
    scope: Scope = EVERYTHING
    sweep: Sweep | None = None
    """With its ground, if the cloud was cut as one."""


def cut_crops(
    cloud: Cloud,
    origin: ArrayLike = ORIGIN,
    up: ArrayLike = UP,
    instance_field: str = "instance",
    background: int | None = None,
) -> Scan:
    """One crop for each value of the finite cloud's `instance_field`, in any letter case.

    A cloud without the default field is one crop, with instance 0. In a segmented sweep, the value that most of the
    street has is no object, and nor is the value `background`.
    """
    name = cloud.field_named(instance_field)
    if name is None and instance_field not in ("instance", "") and len(cloud):
        raise ValueError(f"there is no field {instance_field!r}; the cloud has: {', '.join(cloud.columns())}")
    instances = np.zeros(len(cloud), np.int32) if name is None else cloud.fields[name]
    whole = instances.dtype.kind in "iu" or (np.isfinite(instances) & (instances == np.round(instances))).all()
    if instances.ndim > 1 or not whole:
        raise ValueError(f"the field {instance_field!r} must hold one whole number for each point")
    spread = len(cloud) and float(instances.max()) - float(instances.min())
    if spread >= MAX_OBJECTS and (count := len(np.unique(instances))) > MAX_OBJECTS:
        raise ValueError(
            f"{count} values of {instance_field!r} in one message, but at most {MAX_OBJECTS} objects are accepted"
        )
    crops = [Crop(cloud.points.take(rows, axis=0), rows, int(instances[rows[0]])) for rows in group_rows(instances)]
    for crop in crops if name else ():
        crop.id = str(crop.instance)
    sensor = np.array(origin, float), np.array(up, float)
    named = next((crop for crop in crops if crop.instance == background), None)
    if name and (street := named or _background(crops)):
        return Scan(cloud, [crop for crop in crops if crop is not street], *sensor, street.rows, street.instance)
    return Scan(cloud, crops, *sensor)


def cut_sweep(
    completer: Completer,
    cloud: Cloud,
    origin: ArrayLike = ORIGIN,
    up: ArrayLike = UP,
    detections: Sequence[Detection | None] | None = None,
    scope: Scope = EVERYTHING,
) -> Scan:
    """A crop for each detection, with its index as instance, or else for each proposal of the completer's network.

    The detections' boxes are in the cloud's coordinates.
    """
    cut = completer.cut_sweep(scope.off_body(cloud.points), origin, up, detections)
    background = np.flatnonzero(~cut.ground) if detections is None else np.empty(0, np.intp)
    sensor = np.array(origin, float), np.array(up, float)
    return Scan(cloud, cut.crops, *sensor, background, scope=scope, sweep=cut.sweep)


def _background(crops: list[Crop]) -> Crop | None:
    """The largest crop, if it alone is too large to be an object. Were they in millimetres, all would be."""
    largest = max(crops, key=lambda crop: len(crop.rows), default=None)
    if largest is None or (len(crops) == 1 and largest.instance > 0) or _extent(largest) <= MAX_EXTENT:
        return None
    others = [_extent(crop) for crop in crops if crop is not largest]
    in_metres = np.median(others) <= MAX_EXTENT if others else largest.instance < 0
    return largest if in_metres else None


def _extent(crop: Crop) -> float:
    """Metres, less a few strays."""
    sample = crop.points[:: 1 + len(crop.points) // 256].astype(np.float64).clip(-1e30, 1e30)
    ranked, trim = np.sort(sample, axis=0), len(sample) // 50
    return float(np.linalg.norm(ranked[-1 - trim] - ranked[trim]))
