"""What comes back for one input cloud."""

import math
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from spac_core.common.parts import NO_PART
from spac_core.completion.results import Completion, Refusal
from spac_core.geometry.boxes import Box
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.meshing import Surface, mesh_completion
from spac_core.pipeline.scans import Crop, Scan

MESH_POINTS = 1024


@dataclass(frozen=True, eq=False)
class SceneObject:
    crop: Crop
    completion: Completion

    @property
    def detection(self) -> Detection:
        """The object as it is published. One that was passed through keeps the box and class of its detector."""
        result, hint = self.completion, self.crop.detection
        identity = self.crop.id or ("" if result.track is None else str(result.track))
        if hint and result.refusal:
            return Detection(hint.box, hint.label or result.label, hint.score, identity)
        return Detection(result.box, result.label, result.confidence, identity)


@dataclass(frozen=True, eq=False)
class ScanResult:
    """What comes back for one scan, in its frame."""

    scan: Scan
    objects: list[SceneObject]
    has_parts: bool = False

    def cloud(self, keep: Container[str] = ("intensity",)) -> Cloud:
        """Each object's observed and then generated points. The input's fields in `keep` are 0 on the generated."""
        source, results = self.scan.cloud, [item.completion for item in self.objects]
        observed = _join([result.observed for result in results], np.empty(0, bool))
        instances = np.array([item.crop.instance for item in self.objects], np.float64)
        fields = {
            "instance": np.repeat(_narrowest(instances), [len(result.points) for result in results]),
            "observed": observed.view(np.uint8),
            "confidence": _join([result.point_confidence for result in results], np.empty(0, np.float32)),
        }
        if self.has_parts:
            fields["part"] = _join([_parts(result) for result in results], np.empty(0, np.uint8))
        rows = _join([item.crop.rows for item in self.objects], np.empty(0, np.intp))
        for name, values in source.fields.items():
            if name in keep:
                while name in fields:
                    name = f"input_{name}"
                fields[name] = np.zeros((len(observed), *values.shape[1:]), values.dtype)
                fields[name][observed] = values[rows]
        return Cloud(_join([result.points for result in results], source.points[:0]), fields, source.viewpoint)

    def interface(self) -> Cloud:
        """The observed points that the edge detector chose."""
        parts = [item.completion.points[item.completion.interface] for item in self.objects]
        return Cloud(_join(parts, self.scan.cloud.points[:0]))

    def detections(self) -> list[Detection]:
        return [item.detection for item in self.objects]

    def completed(self) -> list[SceneObject]:
        return [item for item in self.objects if not item.completion.refusal]

    def meshes(self, count: int) -> list[tuple[Box, Surface]]:
        """The boxes and surfaces of the `count` nearest completed objects, less any whose points span none."""
        results = [item.completion for item in self.completed()]
        meshes = []
        for result in sorted(results, key=lambda result: math.dist(result.box.centre, self.scan.origin))[:count]:
            with suppress(ValueError):
                meshes.append((result.box, mesh_completion(result, max_points=MESH_POINTS)))
        return meshes

    def refusals(self) -> Counter[Refusal]:
        return Counter(item.completion.refusal for item in self.objects if item.completion.refusal)

    def faults(self) -> list[str]:
        """Why crops were implausible. These are faults in the input, which the user must be told."""
        return [item.completion.message for item in self.objects if item.completion.refusal is Refusal.IMPLAUSIBLE]


def _parts(result: Completion) -> np.ndarray:
    return np.full(len(result.points), NO_PART, np.uint8) if result.part is None else result.part


def _join(parts: list[np.ndarray], empty: np.ndarray) -> np.ndarray:
    return np.concatenate([empty, *parts], dtype=empty.dtype)


def _narrowest(instances: np.ndarray) -> np.ndarray:
    """Whole numbers as int32, or as a wider type of PointField's where they do not fit."""
    for kind in (np.int32, np.uint32):
        if ((instances >= np.iinfo(kind).min) & (instances <= np.iinfo(kind).max)).all():
            return instances.astype(kind)
    return instances
