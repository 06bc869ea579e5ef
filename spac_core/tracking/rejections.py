"""Where clutter stands, so that a bush does not become a pedestrian for the one frame in which it looks like one."""

import numpy as np
from scipy.spatial import KDTree

# A crop is of the same thing if its middle is within so many metres of one that was seen within so many seconds.
_NEAR, _RECENT = 0.7, 0.5
# The logits against a crop for each time that its place was passed over, and the most there can be.
_PER_LOOK, _LIMIT = 1.0, 3.0
_MAX_PLACES = 4096


class Clutter:
    def __init__(self) -> None:
        self._places = np.empty((0, 5))
        """x, y, z, stamp and logit."""

    def doubts(self, middles: np.ndarray, stamp: float) -> np.ndarray:
        """(N,) the logits by which earlier frames say that crops with these (N, 3) middles are no road users."""
        earlier = self._places[(self._places[:, 3] < stamp) & (self._places[:, 3] >= stamp - _RECENT)]
        if not len(earlier) or not len(middles):
            return np.zeros(len(middles))
        nearest = KDTree(earlier[:, :3]).query(middles, k=6, distance_upper_bound=_NEAR)[1]
        # Places are kept in the order of time, so the highest index is the latest word on one.
        return np.append(earlier[:, 4], 0.0)[np.where(nearest < len(earlier), nearest, -1).max(axis=1)]

    def note(self, middles: np.ndarray, stamp: float, doubts: np.ndarray, recognised: np.ndarray) -> None:
        """Remember which of the crops that had these `doubts` were recognised all the same."""
        logits = np.minimum(doubts + np.where(recognised, -_PER_LOOK, _PER_LOOK), _LIMIT)
        noted = np.column_stack([middles, np.full(len(middles), stamp), logits])[logits >= 0]
        recent = self._places[self._places[:, 3] >= stamp - _RECENT]
        self._places = np.concatenate([recent, noted])[-_MAX_PLACES:]
