"""Scans of simulated shapes that no training run sees, with their whole surfaces."""

from typing import NamedTuple

import numpy as np

from spac_core import Box
from spac_core.labels import ROAD_USERS
from spac_core.simulate.scans import Subject, scan
from spac_core.simulate.shapes import random_shape

# Training and validation shards are seeded (0, n) and (1, n).
TEST_SEED = 2


class Example(NamedTuple):
    label: str
    points: np.ndarray
    box: Box
    surface: np.ndarray
    """In the crop's frame."""


def examples(label, shapes, scans=4, min_points=20):
    rng = np.random.default_rng((TEST_SEED, ROAD_USERS.index(label)))
    for _ in range(shapes):
        subject = Subject.of(random_shape(label, rng))
        surface = subject.target.surface(4096, rng)[0] - subject.shape.box.centre
        crops = (scan(subject, [], rng) for _ in range(scans))
        yield from (Example(label, c.points, c.box, c.box.from_local(surface)) for c in crops if len(c.points) >= min_points)
