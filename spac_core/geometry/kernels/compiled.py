"""How the CPU's kernels are compiled, and where they are cached."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """numba's `njit`, without the GIL and with a cache, even where the install and the home folder are read-only."""

    def decorate(function: Function) -> Function:
        njit: Any = numba.njit
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # numba found nowhere to write
            numba.config.CACHE_DIR = folder = _private_folder()  # type: ignore[attr-defined]
            return njit(cache=bool(folder), nogil=True, **options)(function)

    return decorate


def _private_folder() -> str:
    """In the temporary folder, or else empty. What is cached gets run, so nobody else may write there."""
    try:
        folder = Path(tempfile.gettempdir(), f"spac-kernels-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return ""
    return str(folder) if status.st_uid == os.getuid() and not status.st_mode & 0o077 else ""


kernel = compiled(error_model="numpy", fastmath={"contract", "arcp", "nsz"})
inlined = compiled(error_model="numpy", inline="always")
"""For a small function in a loop that should vectorise."""
