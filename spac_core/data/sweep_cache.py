"""Labelled sweeps in the compact form that training keeps, and simulated ones on disk."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from spac_core.data.shards import Arrays, ShardConfig, ensure_shards, read_shard
from spac_core.geometry.boxes import Box
from spac_core.segmentation.pillars import REACH, Obstacles
from spac_core.segmentation.sweep import Sweep
from spac_core.simulate.street.plan import Stock
from spac_core.simulate.street.sweeps import random_sweeps

BACKGROUND, UNLABELLED = -1, -2
"""The owners of points that are on no road user, and of those of which that is not known."""

# Metres: one point is kept in each voxel, rounded to the unit.
_VOXEL, _UNIT = 0.05, 0.004


class SweepSetConfig(ShardConfig):
    shards: PositiveInt = 100
    validation_shards: PositiveInt = 2
    streets: PositiveInt = 16
    """In each shard. They share their shapes."""
    sweeps_per_street: PositiveInt = 6


@dataclass(frozen=True, eq=False)
class StoredSweep:
    """A sweep's `Obstacles` and its B road users, in metres in the level frame."""

    points: np.ndarray
    owners: np.ndarray
    """(N,) indices into the road users, BACKGROUND or UNLABELLED."""
    rays: np.ndarray
    top_slope: np.ndarray
    ground: np.ndarray
    labels: np.ndarray
    """(B,) names."""
    boxes: np.ndarray
    """(B, 5, 3) each one's centre, size and rotation."""

    @classmethod
    def of(cls, sweep: Sweep, owners: np.ndarray, labels: Sequence[str], boxes: Sequence[Box]) -> StoredSweep:
        """`owners` has one for each point that the sweep was made from. The boxes are in its level frame."""
        obstacles, rows = sweep.obstacles()
        voxels = np.floor(obstacles.points[:, :3] / _VOXEL).astype(np.int64) @ (2**40, 2**20, 1)
        kept = np.unique(voxels, return_index=True)[1]
        kept = kept[(np.abs(obstacles.points[kept]) < REACH).all(axis=1)]
        return cls(
            np.rint(obstacles.points[kept] / _UNIT).astype(np.int16),
            owners[rows[kept]].astype(np.int16),
            obstacles.rays.astype(np.float16),
            np.array(obstacles.top_slope),
            sweep.ground.nodes.astype(np.float16),
            np.array(labels, str),
            np.array([[box.centre, box.size, *box.rotation] for box in boxes], np.float32).reshape(-1, 5, 3),
        )

    def obstacles(self) -> Obstacles:
        return Obstacles(self.points * np.float32(_UNIT), self.rays.astype(np.float32), float(self.top_slope))

    def with_clutter(self, points: np.ndarray) -> StoredSweep:
        """With (M, 4) more points, as in `Obstacles`, that are on no road user."""
        added = np.rint(points[(np.abs(points) < REACH).all(axis=1)] / _UNIT).astype(np.int16)
        owners = np.append(self.owners, np.full(len(added), BACKGROUND, np.int16))
        return replace(self, points=np.concatenate([self.points, added]), owners=owners)

    def box(self, index: int) -> Box:
        return Box(self.boxes[index, 0], self.boxes[index, 1], self.boxes[index, 2:])


_FIELDS = [field.name for field in fields(StoredSweep)]


def load_sweeps(config: SweepSetConfig, cache: Path) -> tuple[list[StoredSweep], list[StoredSweep]]:
    """The training and the validation sweeps. Simulates the shards that `cache` lacks."""
    training, validation = ensure_shards("sweeps", config, partial(_simulate_shard, config), cache)
    return _read(training), _read(validation)


def _simulate_shard(config: SweepSetConfig, rng: np.random.Generator) -> Arrays:
    stock = Stock(rng)
    arrays: Arrays = {}
    sweeps = (sweep for _ in range(config.streets) for sweep in random_sweeps(stock, config.sweeps_per_street, rng))
    for number, simulated in enumerate(sweeps):
        sweep = Sweep(simulated.points, np.zeros(3), np.array([0.0, 0.0, 1.0]))
        labels, boxes = [user.shape.label for user in simulated.users], [user.box for user in simulated.users]
        stored = StoredSweep.of(sweep, simulated.owners.clip(BACKGROUND), labels, boxes)
        arrays |= {f"{name} {number}": getattr(stored, name) for name in _FIELDS}
    return arrays


def _read(paths: list[Path]) -> list[StoredSweep]:
    return [
        StoredSweep(*(shard[f"{name} {number}"] for name in _FIELDS))
        for shard in map(read_shard, paths)
        for number in range(len(shard) // len(_FIELDS))
    ]
