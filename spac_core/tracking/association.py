"""Which crop continues which track."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from spac_core.common.labels import LABELS, ROAD_USERS, VEHICLES
from spac_core.completion.crop import Crop
from spac_core.tracking.track import Track

# A crop's middle may lie this far outside the predicted box: so many metres or this share of its length,
# whichever is less, since people stand closer than that; and on top, so many standard deviations.
_SLACK, _SLACK_SHARE, _ERRORS = 0.5, 0.3, 3.0
# An id is believed for a jump of up to this many metres and, on top, this speed in m/s.
_JUMP, _TOP_SPEED = 3.0, 70.0
# The costs are negative log-likelihoods. These are of a new object, of one that comes back after it was missed, and
# what an id is worth.
_NEW_OBJECT, _RETURN, _ID_BONUS = 8.0, 2.0, 8.0
_BARRED = 1e6
# The middle of the points wanders as other parts come into view: by so many metres, and this share of the length.
_WANDER, _WANDER_SHARE = 0.1, 0.1
_IS_VEHICLE = np.isin(ROAD_USERS, VEHICLES)


def associate(tracks: Sequence[Track], crops: Sequence[Crop], middles: np.ndarray, stamp: float) -> list[Track | None]:
    """The track of each crop, given the (N, 3) middles of their points in the tracks' frame.

    An id that no track has means a new object. One that a track has counts for much, but yields where the object
    cannot have moved so, as when a segmenter numbers its clusters afresh in each frame.
    """
    matched: list[Track | None] = [None] * len(crops)
    if not tracks or not crops:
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
    claimed = np.array([-1 if crop.track_key is None else numbers.get(crop.track_key, -2) for crop in crops])
    named = np.arange(len(tracks))[:, None] == claimed
    gates = np.minimum(_SLACK, _SLACK_SHARE * sizes[:, :1]) + _ERRORS * spreads
    allowed = (outside < gates) & (claimed != -2) | named & (outside < _JUMP + _TOP_SPEED * seconds)
    variances = spreads**2 + _WANDER**2 + (_WANDER_SHARE * sizes[:, :1]) ** 2
    costs = 3 * np.log1p(gaps**2 / (4 * variances)) + np.log(variances) + _class_costs(tracks, crops)
    costs += _RETURN * (seconds > seconds.min()) - _ID_BONUS * named - _NEW_OBJECT
    costs[~allowed] = _BARRED
    for row, column in zip(*linear_sum_assignment(costs.clip(max=0)), strict=True):
        if costs[row, column] < 0:
            matched[column] = tracks[row]
    return matched


def _class_costs(tracks: Sequence[Track], crops: Sequence[Crop]) -> np.ndarray:
    """(T, N) of taking a vehicle for a person, or the reverse. Only a proposal has a class before it is completed."""
    followed = _vehicle_chances([track.belief.mean for track in tracks])[:, None]
    seen = _vehicle_chances([crop.proposal.classes if crop.proposal else np.zeros(len(LABELS)) for crop in crops])
    return np.asarray(-np.log(2 * (followed * seen + (1 - followed) * (1 - seen)) + 0.01))


def _vehicle_chances(log_chances: list[np.ndarray]) -> np.ndarray:
    """(N,) given that each is a road user."""
    chances = np.exp(log_chances)[:, : len(ROAD_USERS)] + 1e-12
    return np.asarray(chances @ _IS_VEHICLE / chances.sum(axis=1))
