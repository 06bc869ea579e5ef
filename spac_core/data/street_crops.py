"""Crops as the proposal network cuts them from simulated streets, with their bits of wall and neighbour."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from spac_core.common.labels import UNKNOWN
from spac_core.common.progress import tracked
from spac_core.common.settings import Settings
from spac_core.data.scan_cache import NO_SHAPE, Scans, scan_row, scans_of
from spac_core.data.sweep_cache import StoredSweep, SweepSetConfig
from spac_core.inference import Runner
from spac_core.segmentation.ground import Ground
from spac_core.segmentation.proposals import Proposal, propose

# Less likely proposals than inference takes, since the network has already seen these sweeps.
_LEAST_CHANCE = 0.03
# A crop is a road user's if that has the first share of its points, and clutter if all together have under the second.
_OWNED, _CLEAN = 0.5, 0.1


class StreetCropConfig(Settings):
    sweeps: SweepSetConfig = SweepSetConfig()
    proposals: Path = Path("proposals")
    """The weights that cut them."""
    share: float = Field(0.4, gt=0, lt=1)
    """Of each batch."""


def street_crops(sweeps: Sequence[StoredSweep], network: Runner, points: int) -> Scans:
    """Each with `points` points. They have no true surface."""
    rows = []
    for sweep in tracked(sweeps, "Cutting sweeps", len(sweeps)):
        obstacles = sweep.obstacles()
        for proposal in propose(network, obstacles, Ground(sweep.ground.astype(np.float32)), _LEAST_CHANCE):
            if (owner := owner_of(proposal, sweep)) is not None:
                label, box = (UNKNOWN, proposal.box) if owner < 0 else (str(sweep.labels[owner]), sweep.box(owner))
                crop = obstacles.points[proposal.rows, :3]
                rows.append(scan_row(crop, box, label, NO_SHAPE, points, proposal.box.rotation))
    return scans_of(rows)


def owner_of(proposal: Proposal, sweep: StoredSweep) -> int | None:
    """The road user that a proposal is, -1 for clutter, or None if it is too mixed to tell."""
    owners = sweep.owners[proposal.rows]
    counts = np.bincount(owners[owners >= 0], minlength=1)
    if counts.max() >= _OWNED * len(owners):
        return int(counts.argmax())
    return -1 if counts.sum() < _CLEAN * len(owners) else None
