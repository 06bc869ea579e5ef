"""What a back end needs to know of a step."""

from typing import Any

import numpy as np
from torch import nn


class Step(nn.Module):
    """Its weights are those of its `network`. The first size of each input may vary, and no other."""

    network: nn.Module
    about: dict[str, Any]
    is_batched = True
    """Whether the first input and all the outputs have a row for each crop."""

    def example(self, size: int) -> list[np.ndarray]:
        """Plausible inputs, of which those that vary grow with `size`."""
        raise NotImplementedError
