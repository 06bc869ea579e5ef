"""Where on each patch of a shape its points are placed."""

import math
from functools import lru_cache

import numpy as np


@lru_cache(maxsize=8)
def patch_grid(count: int) -> np.ndarray:
    """(count, 3) float32: even places on (-1, 1)², each followed by its number.

    They are a square grid, or a Fibonacci lattice if `count` is not a square.
    """
    side, steps = math.isqrt(count), np.arange(count)
    if side * side == count:
        u, v = (steps // side + 0.5) / side, (steps % side + 0.5) / side
    else:
        u, v = (steps + 0.5) / count, (0.5 + steps * (math.sqrt(5) - 1) / 2) % 1
    return np.stack([2 * u - 1, 2 * v - 1, steps], axis=1).astype(np.float32)
