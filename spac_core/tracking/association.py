"""Which crop continues which track."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from spac_core.tracking.track import Track

# A crop's middle may lie this far outside the predicted box: in metres, and in standard deviations.
_SLACK, _ERRORS = 0.5, 3.0
# An id is believed for a jump of up to this many metres and, on top, this speed in m/s.
_JUMP, _TOP_SPEED = 3.0, 70.0
# What an id is worth against the costs below, which are negative log-likelihoods.
_ID_BONUS = 8.0
_BARRED = 1e6


def associate(
    tracks: Sequence[Track], middles: np.ndarray, ids: Sequence[Hashable], stamp: float
) -> list[Track | None]:
    """The track of each crop, given the (N, 3) middles of their points and their ids, which may be None.

    An id that no track has means a new object. One that a track has counts for much, but yields where the object
    cannot have moved so, as when a segmenter numbers its clusters afresh in each frame.
    """
    matched: list[Track | None] = [None] * len(ids)
    if not tracks or not ids:
        return matched
    seconds = np.array([[stamp - track.stamp] for track in tracks])
    moves = seconds * [track.velocity for track in tracks]
    spreads = np.array([[track.position_error(stamp)] for track in tracks])
    gaps = cdist(moves + [track.middle for track in tracks], middles)

    centres, rotations, sizes = (
        np.array([getattr(track.box, name) for track in tracks]) for name in ("centre", "rotation", "size")
    )
    local = (middles - (centres + moves)[:, None]) @ rotations
    outside = np.linalg.norm((np.abs(local) - sizes[:, None] / 2).clip(0), axis=2)

    numbers = {track.key: number for number, track in enumerate(tracks) if track.key is not None}
    claimed = np.array([-1 if name is None else numbers.get(name, -2) for name in ids])
    named = np.arange(len(tracks))[:, None] == claimed
    allowed = (outside < _SLACK + _ERRORS * spreads) & (claimed != -2) | named & (
        outside < _JUMP + _TOP_SPEED * seconds
    )
    # The points' middle wanders over an object as other parts come into view.
    variances = spreads**2 + (sizes[:, :1] / 10) ** 2
    costs = np.where(
        allowed, 3 * np.log1p(gaps**2 / (4 * variances)) + np.log(variances) - _ID_BONUS * named - 8, _BARRED
    )
    for row, column in zip(*linear_sum_assignment(costs.clip(max=0)), strict=True):
        if costs[row, column] < 0:
            matched[column] = tracks[row]
    return matched
