"""From a sweep's pillars to their votes."""

import numpy as np
from torch import Tensor

from spac_core.common.limits import PILLAR_FEATURES
from spac_core.inference.steps.base import Step
from spac_core.models.proposals import Level, ProposalNet


class Vote(Step):
    network: ProposalNet
    is_batched = False

    def __init__(self, network: ProposalNet) -> None:
        super().__init__()
        self.network, self.about = network, {"depth": len(network.config.widths)}

    def example(self, size: int) -> list[np.ndarray]:
        rng, count = np.random.default_rng(size), 10 * size + self.about["depth"]
        inputs: list[np.ndarray] = [rng.random((count, PILLAR_FEATURES), np.float32)]
        for rows in range(count, 10 * size, -1):
            tables = (rows, (rows, 9)), (4 * (rows - 1), rows), (rows, (rows - 1, 4))
            inputs += [rng.integers(limit, size=shape, dtype=np.int32) for limit, shape in tables]
        return inputs

    def forward(self, features: Tensor, *tables: Tensor) -> tuple[Tensor, ...]:
        """`tables` are the fields of each level. Returns each pillar's chances, offset, log size, axis and error."""
        votes = self.network(features, [Level(*tables[start : start + 3]) for start in range(0, len(tables), 3)])
        return votes.classes.softmax(dim=1), votes.offset, votes.log_size, votes.axis, votes.log_error.exp()
