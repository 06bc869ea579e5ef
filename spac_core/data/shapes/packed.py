"""Many cloud files, checked and packed once into one file that is then mapped into memory."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from spac_core.common.files import atomic_path
from spac_core.common.progress import tracked

Reader = Callable[[Path], np.ndarray]

_FORMAT_VERSION = 1
_FILES_IN_FLIGHT, _FAULTS_NAMED = 256, 10


class PackedClouds:
    def __init__(self, path: Path, counts: np.ndarray) -> None:
        self._path, self._starts = path, np.concatenate([[0], np.cumsum(counts)])

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        """(N, 3) float32, read-only."""
        return self._points[self._starts[index] : self._starts[index + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    @cached_property
    def _points(self) -> np.ndarray:
        return np.asarray(np.memmap(self._path, "<f4", "r")).reshape(-1, 3)

    def __getstate__(self) -> dict[str, Any]:
        """A loader's worker maps the file itself, and is not sent a copy."""
        return {"_path": self._path, "_starts": self._starts}


def cache_folder() -> Path:
    """Not beside the data, which is often read-only."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spac_ros"
    return Path(os.environ.get("SPAC_CACHE") or usual)


def pack(paths: Sequence[Path], read: Reader, recipe: str) -> PackedClouds:
    """The clouds that `read` makes of the files. They are read again only if a file or the `recipe` has changed.

    Raises an error that names the files that are missing or damaged.
    """
    require_files(paths)
    key = hashlib.sha256(f"{_FORMAT_VERSION} {recipe}".encode())
    for path in paths:
        status = path.stat()
        key.update(f"{path.absolute()!r} {status.st_size} {status.st_mtime_ns}".encode())
    points = cache_folder() / f"{key.hexdigest()[:24]}.points"
    counts = points.with_suffix(".counts")
    points.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(points.with_suffix(".lock")):  # the processes of one run all come here at once
        if not _is_whole(points, counts, len(paths)):
            with atomic_path(counts) as new_counts, atomic_path(points) as new_points, new_points.open("wb") as file:
                sizes = [file.write(cloud.astype("<f4").tobytes()) for cloud in read_all(paths, read)]
                (np.array(sizes, "<i8") // 12).tofile(new_counts)
    return PackedClouds(points, np.fromfile(counts, "<i8"))


def require_files(paths: Sequence[Path]) -> None:
    if missing := [str(path) for path in paths if not path.is_file()]:
        raise FileNotFoundError(_report(missing, len(paths), "missing"))


def read_all(paths: Sequence[Path], read: Reader) -> Iterator[np.ndarray]:
    """Each file's cloud, in order. Damaged files are named together, at the end."""
    faults = []
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        groups = (paths[start : start + _FILES_IN_FLIGHT] for start in range(0, len(paths), _FILES_IN_FLIGHT))
        jobs = (job for group in groups for job in [pool.submit(read, path) for path in group])
        for path, job in zip(paths, tracked(jobs, "Reading files", len(paths)), strict=True):
            try:
                yield job.result()
            except (ValueError, OSError) as error:
                faults.append(f"{path}: {error}")
    if faults:
        raise ValueError(_report(faults, len(paths), "damaged"))


def _is_whole(points: Path, counts: Path, clouds: int) -> bool:
    if not (points.exists() and counts.exists() and counts.stat().st_size == 8 * clouds):
        return False
    return points.stat().st_size == 12 * int(np.fromfile(counts, "<i8").sum())


def _report(faults: list[str], total: int, state: str) -> str:
    more = [f"and {len(faults) - _FAULTS_NAMED:,} more"] if len(faults) > _FAULTS_NAMED else []
    return "\n  ".join([f"{state} files, {len(faults):,} of {total:,}:", *faults[:_FAULTS_NAMED], *more])
