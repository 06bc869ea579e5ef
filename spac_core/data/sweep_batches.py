"""Batches of sweeps for the proposal network: all their pillars in one list, with what each should vote for."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from spac_core.common.labels import LABELS, UNKNOWN
from spac_core.data.sweep_cache import UNLABELLED, StoredSweep
from spac_core.geometry.boxes import yaw_rotation
from spac_core.models.proposals import Level, ProposalConfig
from spac_core.segmentation.pillars import TOP, Pillars

# A road user with fewer points cannot be told from clutter, so it counts neither way.
_MIN_POINTS = 6
# A road user of this many pillars has weight 1 in each. Smaller ones have more, so that people count beside lorries.
_TYPICAL_PILLARS = 30


def sweep_batch(
    sweeps: Sequence[StoredSweep], config: ProposalConfig, rng: np.random.Generator | None = None
) -> dict[str, Tensor]:
    """The arguments of the network and of its loss. With an `rng`, each sweep is augmented."""
    depth, parts = len(config.widths), []
    first = np.zeros(depth + 1, np.int32)
    for sweep in sweeps:
        sweep = _under_trees(sweep, rng) if rng else sweep
        obstacles, axes, stretch = sweep.obstacles(), np.eye(2), 1.0
        if rng:
            axes = yaw_rotation(rng.uniform(0, 2 * np.pi))[:2, :2] * (1, rng.choice([-1, 1])) * rng.normal(1, 0.025)
            stretch = rng.normal(1, 0.025)
            obstacles.points[:, 3] = stretch * obstacles.points[:, 3] + rng.normal(0, 0.03)
        pillars = Pillars.of(obstacles, depth, axes)
        part = {"features": pillars.features, **_targets(sweep, pillars, axes, stretch)}
        part["rows"] += first[0]
        for level, (neighbours, slots, children) in enumerate(pillars.levels):
            part[f"neighbours {level}"] = neighbours + first[level] * (neighbours > 0)
            part[f"slots {level}"] = slots + 4 * first[level + 1] * (slots > 0)
            part[f"children {level}"] = children + first[level] * (children > 0)
        first += [len(pillars.features), *(len(children) for *_, children in pillars.levels)]
        parts.append(part)
    batch = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return {
        name: torch.from_numpy(values if name in ("rows", "truth") else _padded(values))
        for name, values in batch.items()
    }


def levels_of(batch: dict[str, Tensor], config: ProposalConfig) -> list[Level]:
    return [Level(*(batch[f"{name} {level}"] for name in Level._fields)) for level in range(len(config.widths))]


def _padded(rows: np.ndarray) -> np.ndarray:
    """With empty rows added, up to one of four sizes in each doubling, so that the allocator can reuse its blocks."""
    step = max(64, 2 ** (len(rows) - 1).bit_length() // 8)
    return np.concatenate([rows, np.zeros((-len(rows) % step, *rows.shape[1:]), rows.dtype)])


def _under_trees(sweep: StoredSweep, rng: np.random.Generator) -> StoredSweep:
    """With crowns over some of what stands there. They share pillars with what is under them, and must not hide it."""
    standing, crowns = sweep.obstacles().points, [np.empty((0, 4))]
    kinds = np.unique(sweep.owners, return_index=True)[1]
    rows = np.concatenate([rng.permutation(kinds)[:4], rng.permutation(len(standing))[:3]])
    for x, y, z, height in standing[rows] if rng.random() < 0.6 else ():
        radius, bottom, reach = rng.uniform(1, 3.5), rng.uniform(2.2, 3.6), max(np.hypot(x, y), 10)
        count = int(rng.uniform(5, 60) * radius**2 * (15 / reach) ** 1.5)
        places = rng.normal((x, y), radius / 2) + rng.normal(0, radius / 2, (count, 2))
        heights = rng.uniform(bottom, TOP, count)
        crown = np.column_stack([places, z - height + heights, heights])
        crowns.append(crown[crown[:, 2] < sweep.top_slope * np.hypot(*places.T)])
    return sweep.with_clutter(np.concatenate(crowns))


def _targets(sweep: StoredSweep, pillars: Pillars, axes: np.ndarray, stretch: float) -> dict[str, np.ndarray]:
    """A pillar that holds any point of a road user belongs to it, since the crop is cut by height as well."""
    count, on_user = len(pillars.places), sweep.owners >= 0
    owners, weights = np.full(count, -1), np.ones(count, np.float32)
    owners[pillars.pillar_of[on_user]] = sweep.owners[on_user]
    weights[pillars.pillar_of[sweep.owners == UNLABELLED]] = 0
    owners[0], weights[0] = -1, 0
    rows = np.flatnonzero(owners >= 0)
    owners = owners[rows]
    enough = np.bincount(sweep.owners[on_user])[owners] >= _MIN_POINTS
    weights[rows] = np.sqrt(_TYPICAL_PILLARS / np.bincount(owners)[owners]).clip(0.3, 2) * enough

    labels = np.full(count, LABELS.index(UNKNOWN))
    labels[rows] = np.array([LABELS.index(name) for name in sweep.labels], int)[owners]
    boxes, scale = sweep.boxes[owners], np.linalg.norm(axes[0])
    offset, front = boxes[:, 0, :2] @ axes.T - pillars.places[rows], boxes[:, 2:4, 0] @ axes.T
    truth = np.column_stack([offset, boxes[:, 1] * (scale, scale, stretch), np.arctan2(front[:, 1], front[:, 0])])
    return {"labels": labels, "weights": weights, "rows": rows, "truth": truth.astype(np.float32)}
