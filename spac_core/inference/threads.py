"""How much of the CPU the networks may use."""

import os
import sys

from threadpoolctl import threadpool_limits

_limit = 0


def limit_threads(count: int) -> None:
    """Hold completers that are loaded from now on, and the process's BLAS and torch, to `count` threads.

    0 changes nothing. Nothing in the library calls this: the host program's settings are its own.
    """
    global _limit  # noqa: PLW0603
    if count:
        _limit = count
        threadpool_limits(count)
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(count)


def thread_count(wanted: int, is_heavy: bool) -> int:
    """`wanted`, or for 0 one thread, unless the network is too heavy to keep up with a sensor anyway.

    Threads that share a layer wait for the slowest, so on a busy machine a small network runs best on one.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return wanted or _limit or (cores if is_heavy else 1)
