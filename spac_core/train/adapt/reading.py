"""A bag's objects, each with its looks over time, as the node would cut and follow them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from spac_core.common.labels import UNKNOWN
from spac_core.common.limits import MAX_EXTENT, MIN_CROP_POINTS
from spac_core.common.progress import log, tracked
from spac_core.completion.completer import Completer
from spac_core.completion.results import Refusal
from spac_core.completion.screening import RefusedError, usable_rows
from spac_core.geometry.boxes import Box
from spac_core.geometry.canonical import spread_indices
from spac_core.io.bag import BagReader
from spac_core.io.bag.topics import Topics, choose_topics
from spac_core.io.detections import known_label
from spac_core.live.settings import NodeSettings
from spac_core.pipeline import Pipeline
from spac_core.replay.located import LocatedFrame
from spac_core.replay.scored_frame import ScoredFrame, Sighting
from spac_core.replay.stream import FrameStream
from spac_core.train.adapt.config import BagConfig

_LOOK_POINTS, _TRACK_LOOKS, _CLUTTER_LOOKS = 2048, 128, 8192


@dataclass(frozen=True, eq=False)
class Look:
    """One crop, in metres in a level frame with the sensor at the origin."""

    points: np.ndarray
    box: Box
    label: str
    confidence: float = 1.0


@dataclass(eq=False)
class Looks:
    """An even sample of a sequence of any length."""

    limit: int = _TRACK_LOOKS
    kept: list[Look] = field(default_factory=list)
    _count: int = 0
    _stride: int = 1

    def add(self, look: Look) -> None:
        if self._count % self._stride == 0:
            self.kept.append(look)
        self._count += 1
        if len(self.kept) > self.limit:
            self.kept, self._stride = self.kept[::2], 2 * self._stride


@dataclass(frozen=True, eq=False)
class Recording:
    tracks: list[list[Look]]
    clutter: list[Look]
    labelled: bool
    """Whether the looks' boxes are the bag's labels, or the tracker's."""


def read_recording(path: Path, config: BagConfig, completer: Completer) -> Recording:
    """Raises ValueError if no frame of the bag can be used."""
    tracks: dict[Hashable, Looks] = defaultdict(Looks)
    clutter = Looks(_CLUTTER_LOOKS)
    with BagReader(path) as bag:
        topics = _topics(bag, config)
        for scored in _scored_frames(bag, topics, config, completer):
            for key, look in _labelled(scored) if topics.labels else _followed(scored):
                (clutter if look.label == UNKNOWN else tracks[key]).add(look)
            if scored.number % 10 == 9 and sum(len(looks.kept) for looks in tracks.values()) >= config.max_crops:
                log.warning(f"Reading stopped after {scored.number + 1:,} frames, at bag.max_crops={config.max_crops}")
                break
    return Recording([looks.kept for looks in tracks.values()], clutter.kept, bool(topics.labels))


def _topics(bag: BagReader, config: BagConfig) -> Topics:
    asked = config.model_dump(include={"crops", "sweep", "detections", "labels"})
    try:
        topics = choose_topics(bag, config.instance_field, **asked)
    except ValueError as error:  # it speaks of replay's flags
        raise ValueError(re.sub(r"--(crops|sweep|detections|labels) ?", r"bag.\1=", str(error))) from error
    labels = topics.labels if config.use_labels else None
    log.info(f"Reading {topics.form} from {topics.clouds}, with {f'the labels on {labels}' if labels else 'no labels'}")
    return Topics(topics.crops, None if topics.crops else topics.sweep, topics.detections, labels)


def _scored_frames(bag: BagReader, topics: Topics, config: BagConfig, completer: Completer) -> Iterator[ScoredFrame]:
    settings = NodeSettings(**config.model_dump(include=set(NodeSettings.model_fields)))
    faults, first, number = 0, "", 0

    def complain(topic: str, error: Exception) -> None:
        nonlocal faults, first
        faults, first = faults + 1, first or f"{topic}: {error}"

    stream, pipeline = FrameStream(bag, topics, config.stamp_tolerance, complain), Pipeline(completer)
    for frame in tracked(stream, "Reading frames", bag.counts[topics.clouds]):
        try:
            located = LocatedFrame(frame, stream.tf, topics, settings)
            scans = [located.cut(message) for message in frame.clouds]
        except (ValueError, LookupError) as error:
            complain(topics.clouds, error)
            continue
        yield located.scored(number, pipeline.complete(scans, points=256), complain)
        number += 1
    if not number:
        raise ValueError(f"no frame of {bag.path} can be used; {first}")
    if faults:
        log.warning(f"{faults:,} messages could not be used, such as {first}")
    if bag.damage:
        log.warning(bag.describe_damage())


def _followed(scored: ScoredFrame) -> Iterator[tuple[Hashable, Look]]:
    for sighting in scored.sightings:
        result = sighting.source.completion
        if (sighting.completed or _is_clutter(sighting)) and (points := _usable(sighting)) is not None:
            yield result.track, Look(points, sighting.box, result.label, result.confidence)


def _labelled(scored: ScoredFrame) -> Iterator[tuple[Hashable, Look]]:
    """What has no label is clutter only if the model agrees, since labels seldom cover the whole sweep."""
    taken: set[Sighting] = set()
    for index, label in enumerate(scored.labels or ()):
        sighting, kind = scored.match(label.box, taken), known_label(label.label)
        if sighting and kind != UNKNOWN and label.box.size.max() < MAX_EXTENT:
            points, track = _usable(sighting), sighting.source.completion.track
            if points is not None and label.box.contains(points, margin=0.5).mean() > 0.8:
                yield label.id or ((scored.number, index) if track is None else track), Look(points, label.box, kind)
    for sighting in scored.sightings if scored.labels is not None else ():
        unlabelled = not any(label.box.contains(sighting.centroid[None], 0.5)[0] for label in scored.labels or ())
        if _is_clutter(sighting) and unlabelled and (points := _usable(sighting)) is not None:
            yield None, Look(points, sighting.box, UNKNOWN)


def _is_clutter(sighting: Sighting) -> bool:
    """Only a bare sweep's clusters count: a detector or a segmenter may have seen an object where the model did not."""
    crop, refusal = sighting.source.crop, sighting.source.completion.refusal
    return refusal is Refusal.NOT_RECOGNISED and not (crop.background or crop.detection or crop.id)


def _usable(sighting: Sighting) -> np.ndarray | None:
    try:
        rows = usable_rows(sighting.observed, np.zeros(3))
    except RefusedError:
        return None
    rows = rows[spread_indices(len(rows), _LOOK_POINTS)]
    return sighting.observed[rows].astype(np.float32) if len(rows) >= MIN_CROP_POINTS else None
