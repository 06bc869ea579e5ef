"""What earlier frames say of a thing's class."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spac_core.inference import Prior

# Successive observations are correlated, so cap their effective number.
_MAX_OBSERVATIONS = 3
# No single observation counts as surer than this log chance.
_FLOOR = -6.0
# Hysteresis: the confidence that a rejected thing needs on top, so that noise alone does not get it accepted.
_MARGIN = 0.12


@dataclass(frozen=True, eq=False)
class ClassBelief:
    """A running mean of each frame's own evidence. No decision enters it, so it cannot feed on itself."""

    mean: np.ndarray
    """The logarithm of the chance of each of LABELS."""
    count: int
    accepted: bool
    """The latest decision."""

    def prior(self) -> Prior:
        weight = self.count / (self.count + 1)
        return Prior(classes=weight * self.mean, crop_weight=1 - weight, margin=0.0 if self.accepted else _MARGIN)


def observed(belief: ClassBelief | None, evidence: np.ndarray, accepted: bool) -> ClassBelief:
    """The belief after one more frame."""
    evidence = np.maximum(evidence, _FLOOR)
    if belief is None:
        return ClassBelief(evidence, 1, accepted)
    mean = belief.mean + (evidence - belief.mean) / (belief.count + 1)
    return ClassBelief(mean, min(belief.count + 1, _MAX_OBSERVATIONS), accepted)
