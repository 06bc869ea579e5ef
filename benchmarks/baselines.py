"""What a time is held against: the core unit, the arithmetic floor, and the same networks in eager torch."""

import statistics
import time
from contextlib import contextmanager
from unittest.mock import patch

from spac_core.inference import loading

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
    """A core unit. From here on torch has one thread."""
    import torch

    torch.set_num_threads(1)
    matrix = torch.randn(_SIDE, _SIDE)
    return median_seconds(lambda: matrix @ matrix, 0.4)


def floor_units(job):
    """The matrix products of a job in torch, if they ran as fast as the unit's does and nothing else took any time."""
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        for _ in range(repeats := 4):
            job()
    return counter.get_total_flops() / (repeats * 2 * _SIDE**3)


@contextmanager
def in_torch():
    """Completers that are loaded in the block use the torch back end."""
    from spac_core.inference.steps import make_step
    from spac_core.inference.torch_runner import TorchRunner

    with patch.object(
        loading, "load_runner", lambda step, weights, *_: TorchRunner(make_step(step, weights.path), "cpu")
    ):
        yield
