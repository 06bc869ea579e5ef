"""A bag's objects, each with its crops over time, as the node would cut and follow them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import partial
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
from spac_core.pipeline import Pipeline
from spac_core.pipeline.settings import PipelineSettings
from spac_core.replay.located import BagPipeline
from spac_core.replay.scored_frame import ScoredFrame, Sighting
from spac_core.replay.statistics import EvenSample
from spac_core.train.adapt.config import BagConfig
from spac_core.train.adapt.sweeps import BagSweep, bag_sweep

_CROP_POINTS, _TRACK_CROPS, _CLUTTER_CROPS = 2048, 128, 8192


@dataclass(frozen=True, eq=False)
class TrackedCrop:
    """One crop, in metres in a level frame with the sensor at the origin."""

    points: np.ndarray
    box: Box
    label: str
    confidence: float = 1.0


@dataclass(frozen=True, eq=False)
class Recording:
    tracks: dict[Hashable, list[TrackedCrop]]
    clutter: list[TrackedCrop]
    sweeps: list[BagSweep]
    labelled: bool
    """Whether the boxes are the bag's labels, or the tracker's."""


def read_recording(path: Path, config: BagConfig, completer: Completer) -> Recording:
    """Raises ValueError if no frame of the bag can be used."""
    tracks: dict[Hashable, EvenSample[TrackedCrop]] = defaultdict(lambda: EvenSample(_TRACK_CROPS))
    clutter: EvenSample[TrackedCrop] = EvenSample(_CLUTTER_CROPS)
    sweeps: EvenSample[BagSweep] = EvenSample(config.proposals.max_sweeps if config.proposals else 1)
    with BagReader(path) as bag:
        topics = _topics(bag, config)
        for scored in _scored_frames(bag, topics, config, completer):
            for key, crop in _labelled(scored) if topics.labels else _followed(scored):
                (clutter if crop.label == UNKNOWN else tracks[key]).offer(partial(copy, crop))
            if config.proposals and topics.sweep and (scored.labels is not None or not topics.labels):
                sweeps.offer(partial(bag_sweep, scored, config.labelled_fov))
            if scored.number % 10 == 9 and sum(len(crops.items) for crops in tracks.values()) >= config.max_crops:
                log.warning(f"Reading stopped after {scored.number + 1:,} frames, at bag.max_crops={config.max_crops}")
                break
    kept = {key: crops.items for key, crops in tracks.items()}
    return Recording(kept, clutter.items, sweeps.items, bool(topics.labels))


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
    settings = PipelineSettings(points=256, **config.model_dump(include=set(PipelineSettings.model_fields)))
    faults, first, number = 0, "", 0

    def complain(topic: str, error: Exception) -> None:
        nonlocal faults, first
        faults, first = faults + 1, first or f"{topic}: {error}"

    frames = BagPipeline(bag, topics, Pipeline(completer), settings, complain)
    for frame in tracked(frames, "Reading frames", bag.counts[topics.clouds]):
        if located := frames.complete(frame):
            yield located.scored(number, complain, with_rejected=True)
            number += 1
    if not number:
        raise ValueError(f"no frame of {bag.path} can be used; {first}")
    if faults:
        log.warning(f"{faults:,} messages could not be used, such as {first}")
    if bag.damage:
        log.warning(bag.describe_damage())


def _followed(scored: ScoredFrame) -> Iterator[tuple[Hashable, TrackedCrop]]:
    for sighting in scored.sightings:
        result = sighting.source.completion
        if (sighting.completed or _is_clutter(sighting)) and (points := _usable(sighting)) is not None:
            yield result.track, TrackedCrop(points, sighting.box, result.label, result.confidence)


def _labelled(scored: ScoredFrame) -> Iterator[tuple[Hashable, TrackedCrop]]:
    """What has no label is clutter only if the model agrees, since labels seldom cover the whole sweep."""
    taken: set[Sighting] = set()
    for index, label in enumerate(scored.labels or ()):
        sighting, kind = scored.match(label.box, taken), known_label(label.label)
        if sighting and kind != UNKNOWN and label.box.size.max() < MAX_EXTENT:
            points, track = _usable(sighting), sighting.source.completion.track
            if points is not None and label.box.contains(points, margin=0.5).mean() > 0.8:
                yield (
                    label.id or ((scored.number, index) if track is None else track),
                    TrackedCrop(points, label.box, kind),
                )
    for sighting in scored.sightings if scored.labels is not None else ():
        unlabelled = not any(label.box.contains(sighting.centroid[None], 0.5)[0] for label in scored.labels or ())
        if _is_clutter(sighting) and unlabelled and (points := _usable(sighting)) is not None:
            yield None, TrackedCrop(points, sighting.box, UNKNOWN)


def _is_clutter(sighting: Sighting) -> bool:
    """Only proposals count: a detector or a segmenter may have seen an object where the model did not."""
    crop, refusal = sighting.source, sighting.source.completion.refusal
    return refusal is Refusal.NOT_RECOGNISED and not (crop.detection or crop.id)


def _usable(sighting: Sighting) -> np.ndarray | None:
    try:
        rows = usable_rows(sighting.observed, np.zeros(3))
    except RefusedError:
        return None
    rows = rows[spread_indices(len(rows), _CROP_POINTS)]
    return sighting.observed[rows].astype(np.float32) if len(rows) >= MIN_CROP_POINTS else None
