"""What a time is held against: the unit, the arithmetic floor, and plain eager torch.

As a script, it runs `spac` with its arguments the plain way.
"""

import statistics
import time
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from spac_core.geometry import kernels
from spac_core.inference import Inference
from spac_core.models.linear import Linear

_SIDE = 1024


def median_seconds(job, patience=1.5):
    """Of as many runs as fit in `patience` seconds, after one that does not count."""
    job()
    times = []
    while sum(times) < patience:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def unit_seconds():
    matrix = torch.randn(_SIDE, _SIDE)
    return median_seconds(lambda: matrix @ matrix, 0.4)


def floor_units(job):
    """The job's matrix products, if they ran as fast as the unit's does and nothing else took any time."""
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        job()
    return counter.get_total_flops() / (2 * _SIDE**3)


@contextmanager
def plain():
    """The same networks as research code runs them: one object a pass, with sampling and neighbours in torch."""
    batched, tuned = Inference.__call__, kernels.run

    def one_by_one(self, crops, priors, *options):
        passes = [batched(self, [crop], [prior], *options) for crop, prior in zip(crops, priors, strict=True)]
        return [estimate for (estimate,), _ in passes], np.concatenate([logits for _, logits in passes])

    def run(name, *clouds, shape, dtype):
        if name not in _PLAIN_KERNELS:
            return tuned(name, *clouds, shape=shape, dtype=dtype)
        return _PLAIN_KERNELS[name](*(cloud.detach().float() for cloud in clouds), shape[-1])

    with (
        patch.object(Inference, "__call__", one_by_one),
        patch.object(kernels, "run", run),
        patch.object(Linear, "forward", torch.nn.Linear.forward),
    ):
        yield


def _farthest(points, count):
    chosen, gaps = [torch.zeros(len(points), dtype=torch.int64)], torch.full(points.shape[:2], torch.inf)
    while len(chosen) < count:
        latest = points[torch.arange(len(points)), chosen[-1]]
        gaps = gaps.minimum((points - latest[:, None]).square().sum(dim=2))
        chosen.append(gaps.argmax(dim=1))
    return torch.stack(chosen, dim=1)


_PLAIN_KERNELS = {
    "farthest": _farthest,
    "neighbours": lambda queries, points, count: torch.cdist(queries, points).topk(count, largest=False).indices,
    "nearest": lambda queries, points, _: torch.cdist(queries, points).argmin(dim=2),
}

if __name__ == "__main__":
    from spac_core.cli import main

    with plain():
        main()
