"""What a whole track shows of its object: the points of all its crops in the object's own frame, and a box for each."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from spac_core.common.labels import VEHICLES
from spac_core.completion.completer import Completer
from spac_core.geometry.boxes import Box, yaw_rotation
from spac_core.geometry.canonical import spread_indices
from spac_core.train.adapt.reading import TrackedCrop

# Without labels, a track needs so many crops, and the model so much confidence in it, to be learnt from.
_MIN_CROPS, _MIN_CONFIDENCE = 5, 0.5
_VOXEL, _ALIGNED_POINTS, _VIEWPOINTS = 0.06, 300, 12
# Metres: how far apart matching points may be in each round of aligning.
_REACHES = (0.6, 0.4, 0.3, 0.2, 0.2, 0.15, 0.15)
# Metres: the model's own surface stands in where nothing was gathered this near.
_GAP = 0.2
_MIRROR = np.array([1.0, -1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Example:
    """One object to learn from."""

    crops: list[TrackedCrop]
    surface: np.ndarray
    """(T, 3) metres in the frame of any crop's box."""


def from_labels(crops: list[TrackedCrop], completer: Completer, surface_points: int) -> Example:
    best = max(crops, key=lambda crop: len(crop.points))
    size = best.box.size
    gathered = np.concatenate([crop.box.to_local(crop.points) * size / crop.box.size for crop in crops])
    return Example(
        crops, _surface(gathered[(abs(gathered) < size / 2 + 0.1).all(axis=1)], best, completer, surface_points)
    )


def from_hindsight(crops: list[TrackedCrop], completer: Completer, surface_points: int) -> Example | None:
    """Align the crops, and give each the box that the model finds for them all. None if in doubt."""
    label = Counter(crop.label for crop in crops).most_common(1)[0][0]
    if len(crops) < _MIN_CROPS or np.mean([crop.confidence for crop in crops]) < _MIN_CONFIDENCE:
        return None
    crops = [replace(crop, label=label) for crop in _facing_as_the_last(crops)]
    best = max(crops, key=lambda crop: len(crop.points))
    if label not in VEHICLES:  # people move their limbs, so their crops do not fit together
        size = np.median([crop.box.size for crop in crops], axis=0)
        return from_labels([replace(k, box=replace(k.box, size=size)) for k in crops], completer, surface_points)

    gathered, aligned = thinned(best.box.to_local(best.points)), []
    for crop in sorted(crops, key=lambda crop: -len(crop.points)):
        if frame := align(crop, gathered):
            gathered = thinned(np.concatenate([gathered, frame.to_local(crop.points)]))
            aligned.append(replace(crop, box=frame))
    frames = [aligned[index].box for index in spread_indices(len(aligned), _VIEWPOINTS)]
    results = completer.complete([frame.from_local(gathered) for frame in frames], points=0, warn=False)
    found = [(frame, result.box) for frame, result in zip(frames, results, strict=True) if result.label == label]
    if len(aligned) < _MIN_CROPS or len(found) <= len(frames) / 2:
        return None
    centre = np.median([frame.to_local(box.centre) for frame, box in found], axis=0)
    size = np.median([box.size for _, box in found], axis=0)
    turn = yaw_rotation(float(np.median([(b.yaw - f.yaw + math.pi / 2) % math.pi - math.pi / 2 for f, b in found])))
    boxed = [replace(k, box=Box(k.box.from_local(centre), size, k.box.rotation @ turn)) for k in aligned]
    return from_labels(boxed, completer, surface_points)


def align(crop: TrackedCrop, gathered: np.ndarray) -> Box | None:
    """The crop's box, moved and turned about z so that its points lie on the (G, 3) gathered ones, if they can."""
    tree, box = KDTree(gathered), crop.box
    points = crop.points[spread_indices(len(crop.points), _ALIGNED_POINTS)].astype(np.float64)
    for reach in _REACHES:
        distances, nearest = tree.query(box.to_local(points), distance_upper_bound=reach)
        matched = np.isfinite(distances)
        if matched.mean() < 0.4:
            return None
        here, there = points[matched], gathered[nearest[matched]]
        (xx, xy), (yx, yy) = (there - there.mean(axis=0))[:, :2].T @ (here - here.mean(axis=0))[:, :2]
        rotation = yaw_rotation(math.atan2(xy - yx, xx + yy))
        box = Box(here.mean(axis=0) - rotation @ there.mean(axis=0), box.size, rotation)
    return box


def thinned(points: np.ndarray) -> np.ndarray:
    """The first of the (N, 3) points in each voxel."""
    cells = np.floor(points / _VOXEL).astype(np.int64) @ (1, 2**20, 2**40)
    return points[np.unique(cells, return_index=True)[1]]


def _facing_as_the_last(crops: list[TrackedCrop]) -> list[TrackedCrop]:
    """The tracker knew best at the end which way the object faces."""
    turned = [crops[-1]]
    for crop in reversed(crops[:-1]):
        backwards = crop.box.rotation[:, 0] @ turned[-1].box.rotation[:, 0] < 0
        turned.append(
            replace(crop, box=replace(crop.box, rotation=crop.box.rotation * (-1, -1, 1))) if backwards else crop
        )
    return turned[::-1]


def _surface(gathered: np.ndarray, best: TrackedCrop, completer: Completer, count: int) -> np.ndarray:
    """The gathered points and their mirror image, and where nothing was ever seen, what the model makes of `best`."""
    (result,) = completer.complete([best.points], boxes=[best.box], points=4 * count, warn=False)
    guessed, seen = best.box.to_local(result.points), np.concatenate([gathered, gathered * _MIRROR])
    unseen = np.isinf(KDTree(thinned(seen)).query(guessed, distance_upper_bound=_GAP)[0])
    surface = thinned(np.concatenate([seen, guessed[unseen]]))
    return np.resize(np.random.default_rng(0).permutation(surface), (count, 3))
