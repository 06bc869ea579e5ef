"""What comes back for one input cloud."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from spac_core.common.parts import NO_PART
from spac_core.completion.crop import Crop
from spac_core.completion.publishing import published
from spac_core.completion.results import Completion, Refusal
from spac_core.geometry.boxes import Box
from spac_core.io.cloud import Cloud, unused_name
from spac_core.io.detections import Detection
from spac_core.pipeline.scans import Scan

if TYPE_CHECKING:
    from spac_core.geometry.surface import Surface

MESH_POINTS = 1024


@dataclass(frozen=True, eq=False)
class ScanResult:
    """In the coordinates of the scan's cloud."""

    scan: Scan
    objects: list[Crop]
    has_parts: bool = False
    rejected: list[Crop] = field(default_factory=list)
    """A bare sweep's proposals that are no road users. Their points are part of the background."""

    def cloud(self, keep: Container[str] = ("intensity",)) -> Cloud:
        """Each object's observed and then generated points, and then the background.

        The input's fields in `keep` are 0 on generated points.
        """
        source, results = self.scan.cloud, [crop.completion for crop in self.objects]
        own = _join([crop.rows for crop in self.objects], np.empty(0, np.intp))
        rest = self._background(own)
        observed = _join([result.observed for result in results], np.ones(len(rest), bool))
        instances = self.instances(with_background=len(rest) > 0)
        counts = [*(len(result.points) for result in results), len(rest)]
        fields = {
            "instance": np.repeat(instances, counts[: len(instances)]),
            "observed": observed.view(np.uint8),
            "confidence": _join([result.point_confidence for result in results], np.ones(len(rest), np.float32)),
        }
        if self.has_parts:
            fields["part"] = _join([_parts(result) for result in results], np.full(len(rest), NO_PART, np.uint8))
        rows = np.concatenate([own, rest])
        for name, values in source.fields.items():
            if name in keep:
                fields[unused_name(name, fields)] = column = np.zeros((len(observed), *values.shape[1:]), values.dtype)
                column[observed] = values[rows]
        points = _join([result.points for result in results], source.points.take(rest, axis=0))
        return Cloud(points, fields, source.viewpoint)

    def instances(self, with_background: bool) -> np.ndarray:
        """Each object's, and then the background's."""
        last = [self.scan.background_instance] * with_background
        return _narrowest(np.array([*(crop.instance for crop in self.objects), *last], np.float64))

    def interface(self) -> Cloud:
        """The observed points that the edge detector chose."""
        parts = [crop.completion.points[crop.completion.interface] for crop in self.objects]
        return Cloud(_join(parts, self.scan.cloud.points[:0]))

    def detections(self) -> list[Detection]:
        """Each object, as it is published."""
        return self._detections

    def completed(self) -> list[Crop]:
        return [crop for crop in self.objects if not crop.completion.refusal]

    def meshes(self, count: int) -> list[tuple[Box, Surface]]:
        """The boxes and surfaces of the `count` nearest completed objects, less any whose points span none."""
        from spac_core.meshing import mesh_completion  # and with it SciPy

        results = [crop.completion for crop in self.completed()]
        meshes = []
        for result in sorted(results, key=lambda result: math.dist(result.box.centre, self.scan.origin))[:count]:
            with suppress(ValueError):
                meshes.append((result.box, mesh_completion(result, max_points=MESH_POINTS)))
        return meshes

    def refusals(self) -> Counter[Refusal]:
        return Counter(crop.completion.refusal for crop in self.objects if crop.completion.refusal)

    def faults(self) -> list[str]:
        """Why crops were implausible. These are faults in the input, which the user must be told."""
        return [crop.completion.message for crop in self.objects if crop.completion.refusal is Refusal.IMPLAUSIBLE]

    @cached_property
    def _detections(self) -> list[Detection]:
        return list(map(published, self.objects))

    def _background(self, taken: np.ndarray) -> np.ndarray:
        free = np.ones(len(self.scan.cloud), bool)
        free[taken] = False
        return self.scan.background[free.take(self.scan.background)]


def _parts(result: Completion) -> np.ndarray:
    return np.full(len(result.points), NO_PART, np.uint8) if result.part is None else result.part


def _join(parts: list[np.ndarray], last: np.ndarray) -> np.ndarray:
    return np.concatenate([*parts, last], dtype=last.dtype)


def _narrowest(instances: np.ndarray) -> np.ndarray:
    """Whole numbers as int32, or as a wider type of PointField's where they do not fit."""
    for kind in (np.int32, np.uint32):
        if ((instances >= np.iinfo(kind).min) & (instances <= np.iinfo(kind).max)).all():
            return instances.astype(kind)
    return instances
