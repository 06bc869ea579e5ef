"""How much of the CPU the process may use."""

import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, and only those already loaded can be limited)
import torch
from threadpoolctl import threadpool_limits


def limit_threads(count: int) -> None:
    """Hold torch, the kernels, and NumPy's and SciPy's BLAS to `count` threads; 0 changes nothing.

    OpenMP keeps its limit for each thread, so call this on the one that will complete.
    """
    if count:
        threadpool_limits(count)
        torch.set_num_threads(count)
