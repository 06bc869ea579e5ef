"""Cloud files, chosen by suffix. None of them needs Open3D."""

from collections.abc import Callable
from pathlib import Path

from spac_core.common.files import atomic_path
from spac_core.io.cloud import Cloud
from spac_core.io.formats.arrays import read_bin, read_npy, write_bin, write_npy
from spac_core.io.formats.las import read_las
from spac_core.io.formats.pcd import read_pcd, write_pcd
from spac_core.io.formats.ply import read_ply, write_ply
from spac_core.io.formats.recordings import read_cdr, read_first_cloud
from spac_core.io.formats.text import read_text

MAX_FILE_BYTES = 2 * 2**30

_BAGS = (".bag", ".mcap", ".db3")
READERS: dict[str, Callable[[Path], Cloud]] = {
    ".pcd": read_pcd,
    ".ply": read_ply,
    ".npy": read_npy,
    ".bin": read_bin,
    **dict.fromkeys((".las", ".laz"), read_las),
    ".cdr": read_cdr,
    **dict.fromkeys((".xyz", ".txt", ".csv", ".asc", ".pts"), read_text),
    **dict.fromkeys(_BAGS, read_first_cloud),
}
WRITERS = {".pcd": write_pcd, ".ply": write_ply, ".npy": write_npy}
"""Those that keep every field."""
SCENE_WRITERS = WRITERS | {".bin": write_bin}


def read_cloud(path: Path) -> Cloud:
    """The file's finite points. Raises ValueError or OSError with the cause."""
    suffix, size = path.suffix.lower(), path.stat().st_size
    if suffix not in READERS:
        raise ValueError(f"the suffix {suffix!r} is none of {' '.join(READERS)}")
    if size > MAX_FILE_BYTES and suffix not in _BAGS:
        raise ValueError(f"the file has {size / 2**30:.1f} GiB, over the limit of 2 GiB: cut the objects out first")
    return READERS[suffix](path).finite()


def write_cloud(cloud: Cloud, path: Path) -> None:
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        SCENE_WRITERS[path.suffix.lower()](cloud, file)
