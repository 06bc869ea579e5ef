"""Something to warm up on."""

import numpy as np

from spac_core.geometry.boxes import Box


def sample_crop() -> tuple[np.ndarray, Box]:
    """(N, 3) points that fill a box the size of a car, 10 m ahead of the sensor, and that box."""
    box = Box(np.array([10.0, 0, 0]), np.array([4.4, 1.8, 1.5]))
    return box.from_local(np.random.default_rng(0).uniform(-0.5, 0.5, (300, 3)) * box.size), box
