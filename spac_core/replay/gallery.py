"""The objects and frames that the report shows in 3D: a bounded number, however long the bag."""

import base64
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from spac_core.common.parts import PART_COLOURS
from spac_core.geometry.boxes import Box
from spac_core.replay.scored_frame import ScoredFrame, Sighting
from spac_core.replay.statistics import EvenSample, thinned

EXTREMES, OBJECTS, FRAMES = 10, 60, 6
OBJECT_POINTS, FRAME_POINTS = 2500, 25_000
"""Of each kind of point. With these limits, a report cannot reach 20 MB."""

_RANKINGS = {"iou": 1, "cd_cm": -1, "in_free_space": -1, "surface_fit_cm": -1}
"""Objects are ranked by the first of these figures that any has; 1 where more is better."""

Exhibit = dict[str, Any]


class Gallery:
    def __init__(self, part_names: Sequence[str] = ()) -> None:
        self._parts = [{"name": name, "color": colour} for name, colour in zip(part_names, PART_COLOURS, strict=False)]
        self._objects: EvenSample[Exhibit] = EvenSample(OBJECTS)
        self._frames: EvenSample[Exhibit] = EvenSample(FRAMES)
        self._ranks: dict[str, tuple[_Podium, _Podium]] = {}

    def add(self, scored: ScoredFrame) -> None:
        self._frames.offer(partial(_frame, scored))
        for sighting in scored.sightings:
            if sighting.completed or sighting.label:
                self._objects.offer(partial(_object, scored, sighting))
            if figure := next((name for name in _RANKINGS if name in sighting.figures), None):
                best, worst = self._ranks.setdefault(figure, (_Podium(), _Podium()))
                if sighting.completed:
                    best.offer(_RANKINGS[figure] * sighting.figures[figure], scored, sighting)
                worst.offer(-_RANKINGS[figure] * sighting.figures[figure], scored, sighting)

    def summary(self) -> dict[str, Any]:
        figure = next((name for name in _RANKINGS if name in self._ranks), "")
        best, worst = self._ranks.get(figure, (_Podium(), _Podium()))
        sets = {"frames": self._frames.items, "best": best.ranked(), "worst": worst.ranked()}
        return {"ranked_by": figure, "parts": self._parts, "sets": sets | {"sample": self._objects.items}}


class _Podium:
    """The highest scoring sightings, one for each track: ten frames of the same car would show little."""

    def __init__(self) -> None:
        self._places: dict[object, tuple[float, Exhibit]] = {}

    def offer(self, score: float, scored: ScoredFrame, sighting: Sighting) -> None:
        track = sighting.label.id if sighting.label and sighting.label.id else sighting.track
        rival = track if track in self._places or len(self._places) < EXTREMES else self._last()
        if rival not in self._places or score > self._places[rival][0]:
            self._places.pop(rival, None)
            self._places[track] = score, _object(scored, sighting)

    def ranked(self) -> list[Exhibit]:
        return [exhibit for _, exhibit in sorted(self._places.values(), key=lambda place: -place[0])]

    def _last(self) -> object:
        return min(self._places, key=lambda track: self._places[track][0])


def _object(scored: ScoredFrame, sighting: Sighting) -> Exhibit:
    result = sighting.source.completion
    facts = [f"frame {scored.number}", f"id {sighting.detection.id[:80]}", f"{sighting.distance:.0f} m away"]
    verdict = f"{result.label} {result.confidence:.2f}" if sighting.completed else f"passed through: {result.message}"
    labels = [sighting.label.box] if sighting.label else []
    extra = {} if sighting.surface is None else {"truth": sighting.surface}
    return _exhibit([sighting], labels, extra, sighting.centroid, OBJECT_POINTS) | {
        "caption": ", ".join([*facts, f"{len(sighting.observed)} points", verdict]),
        "figures": {name: round(float(value), 4) for name, value in sighting.figures.items()},
    }


def _frame(scored: ScoredFrame) -> Exhibit:
    completed = [sighting for sighting in scored.sightings if sighting.completed]
    labels, around = (
        [label.box for label in scored.labels or ()],
        scored.cloud if scored.sweep is None else scored.sweep,
    )
    exhibit = _exhibit(completed, labels, {"sweep": around}, np.zeros(3), FRAME_POINTS)
    return exhibit | {"caption": f"frame {scored.number}, {len(completed)} objects completed", "figures": {}}


def _exhibit(
    sightings: list[Sighting], labels: list[Box], extra: dict[str, np.ndarray], centre: np.ndarray, limit: int
) -> Exhibit:
    def join(parts: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate([np.empty((0, 3)), *parts])

    interface = [item.source.completion.interface[: len(item.observed)] for item in sightings]
    layers = extra | {
        "observed": join(item.observed[~edge] for item, edge in zip(sightings, interface, strict=True)),
        "interface": join(item.observed[edge] for item, edge in zip(sightings, interface, strict=True)),
        "generated": join(item.generated for item in sightings),
        "box": join(item.box.corners() for item in sightings[:500] if item.completed),
        "label": join(box.corners() for box in labels[:500]),
    }
    packed = {name: _pack(thinned(points, limit) - centre) for name, points in layers.items()}
    exhibit: Exhibit = {"layers": packed, "sensor": (-centre).clip(-1e6, 1e6).tolist()}
    parts = [part[len(item.observed) :] for item in sightings if (part := item.source.completion.part) is not None]
    if parts:
        exhibit["parts"] = base64.b64encode(thinned(np.concatenate(parts), limit).tobytes()).decode()
    return exhibit


def _pack(points: np.ndarray) -> str:
    """Centimetres as little-endian int16, in base 64."""
    return base64.b64encode((points.clip(-327, 327) * 100).round().astype("<i2").tobytes()).decode()
