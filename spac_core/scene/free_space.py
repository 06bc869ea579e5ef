"""The space that a sweep's rays crossed, and which is therefore empty."""

import numpy as np

_STEP = np.radians(0.25)
_COLUMNS, _ROWS = round(2 * np.pi / _STEP) + 1, round(np.pi / _STEP) + 1


class FreeSpace:
    """A range image of the nearest return in each direction. All points are (N, 3), with the sensor at the origin."""

    def __init__(self, returns: np.ndarray) -> None:
        self._nearest = np.full(_ROWS * _COLUMNS, np.inf, np.float32)
        np.minimum.at(self._nearest, *_pixels(returns))

    def crossed(self, points: np.ndarray, margin: float = 0.3) -> np.ndarray:
        """(N,) whether rays went each point's way, and all of them on for more than `margin` metres."""
        pixels, ranges = _pixels(points)
        nearest = self._nearest[pixels]
        return np.asarray((nearest > ranges + margin) & (nearest < np.inf))


def _pixels(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y, z = np.ascontiguousarray(points.T.clip(-1e6, 1e6), np.float32)
    squared = x * x + y * y
    columns = (np.arctan2(y, x) + np.float32(np.pi)) / np.float32(_STEP)
    rows = (np.arctan2(z, np.sqrt(squared)) + np.float32(np.pi / 2)) / np.float32(_STEP)
    return rows.astype(np.intp) * _COLUMNS + columns.astype(np.intp), np.sqrt(squared + z * z)
