"""A bag's sweeps with their road users, for the proposal network to learn from."""

from __future__ import annotations

from collections.abc import Container, Hashable
from dataclasses import dataclass, replace

import numpy as np

from spac_core.common.labels import UNKNOWN
from spac_core.data.sweep_cache import BACKGROUND, UNLABELLED, StoredSweep
from spac_core.io.detections import known_label
from spac_core.replay.scored_frame import ScoredFrame
from spac_core.segmentation.sweep import Sweep

_MARGIN = 0.15
"""Metres around a labelled box."""


@dataclass(frozen=True, eq=False)
class BagSweep:
    stored: StoredSweep
    tracks: list[Hashable]
    """The track of each of its road users, if they are the tracker's and not the bag's labels."""

    def trusting(self, tracks: Container[Hashable]) -> StoredSweep:
        """With the points of the other tracks unlabelled."""
        doubtful = [index for index, track in enumerate(self.tracks) if track not in tracks]
        return replace(
            self.stored, owners=np.where(np.isin(self.stored.owners, doubtful), UNLABELLED, self.stored.owners)
        )


def bag_sweep(scored: ScoredFrame, labelled_fov: float) -> BagSweep:
    """Its road users are its labels, or else what the tracker accepted.

    Outside the `labelled_fov`, in degrees, what the model accepts and no label covers may well be a road user.
    """
    owners = np.full(len(scored.cloud), BACKGROUND)
    accepted = [sighting for sighting in scored.sightings if sighting.completed]
    if scored.labels is None:
        labels, boxes = [item.source.completion.label for item in accepted], [item.box for item in accepted]
        tracks: list[Hashable] = [item.source.completion.track for item in accepted]
        for index, item in enumerate(accepted):
            owners[item.source.rows] = index
    else:
        labels, boxes, tracks = [known_label(item.label) for item in scored.labels], [k.box for k in scored.labels], []
        for item in accepted:
            if abs(np.degrees(np.arctan2(item.centroid[1], item.centroid[0]))) >= labelled_fov / 2:
                owners[item.source.rows] = UNLABELLED
        for index, (label, box) in enumerate(zip(labels, boxes, strict=True)):
            near = np.flatnonzero(np.abs(scored.cloud[:, 0] - box.centre[0]) < np.linalg.norm(box.size))
            owners[near[box.contains(scored.cloud[near], _MARGIN)]] = UNLABELLED if label == UNKNOWN else index
    sweep = Sweep(scored.cloud, np.zeros(3), np.array([0.0, 0.0, 1.0]))
    return BagSweep(StoredSweep.of(sweep, owners, labels, boxes), tracks)
