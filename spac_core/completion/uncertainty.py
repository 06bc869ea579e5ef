"""How far off a box may be, from the errors that the pose stage expects of its faces."""

import numpy as np

from spac_core.completion.crop import Crop
from spac_core.inference.prior import Evidence

PROPOSAL_VARIANCE = 1.4
"""How much a crop's variances grow for having been cut from a bare sweep. `benchmarks/tracking.py errors` checks it."""


def box_variances(crop: Crop) -> np.ndarray:
    """(7,) by this frame alone, for an accepted crop: of the centre and size along the box's axes, and of its yaw."""
    assert crop.estimate is not None
    evidence = Evidence.of(crop.estimate.evidence)
    # The pose stage gives the scale b of a Laplace distribution, whose variance is 2 b². A centre is two faces' mean.
    squares = np.array([*(evidence.size_variance / 4), *evidence.size_variance, evidence.yaw_variance])
    return 2 * (PROPOSAL_VARIANCE if crop.proposal else 1) * squares
