"""NumPy's .npy, and the bare float32 .bin of KITTI and nuScenes."""

from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np

from spac_core.io.cloud import AXES, Cloud
from spac_core.io.formats.table import default_names

_MAX_COLUMNS = 64


def read_npy(path: Path) -> Cloud:
    try:
        # Mapping checks the header against the file's size, and cannot unpickle.
        array = np.array(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError, SyntaxError, TokenError, OverflowError) as error:
        raise ValueError(f"the file is truncated, or is not a NumPy array of numbers ({error})") from error
    array = array.astype(array.dtype.newbyteorder("="))
    if names := array.dtype.names:
        array = array.ravel()
        return Cloud.from_columns({name: array[name] for name in names if array[name].dtype.kind in "fiub"})
    if array.dtype.kind not in "fiu" or array.ndim not in (2, 3) or not 3 <= array.shape[-1] <= _MAX_COLUMNS:
        raise ValueError(f"the array is {array.dtype} of shape {array.shape}, not numbers with a row for each point")
    table = array.reshape(-1, array.shape[-1]).astype(np.float32 if array.itemsize < 4 else array.dtype)
    if len(table) == 3 and table.shape[1] > 8:
        raise ValueError(f"the array has the shape {array.shape}: transpose it, so that each point is a row")
    return Cloud.from_columns(dict(zip(default_names(table.shape[1]), table.T, strict=True)))


def write_npy(cloud: Cloud, file: BinaryIO) -> None:
    """A plain table with a column for each field: float32, unless that would change a value."""
    table = np.column_stack([values.astype(np.float64) for values in cloud.columns().values()])
    with np.errstate(over="ignore"):
        single = table.astype(np.float32)
    np.save(file, single if np.array_equal(single, table, equal_nan=True) else table)


def read_bin(path: Path) -> Cloud:
    data = path.read_bytes()
    values = np.frombuffer(data, "<f4", len(data) // 4)
    # Nothing in the file gives its layout, but only nuScenes' has a beam number as every fifth value.
    has_rings = values[4::5].any() and np.isin(values[4::5], np.arange(256)).all()
    if len(data) % 20 == 0 and (has_rings or path.name.lower().endswith(".pcd.bin")):
        names = [*AXES, "intensity", "ring"]
    elif len(data) % 16 == 0 and not (values[3::4] < 0).any():
        names = [*AXES, "intensity"]
    else:
        raise ValueError(
            "the file is truncated, or is neither KITTI's float32 x y z intensity nor nuScenes' x y z intensity ring"
        )
    return Cloud.from_columns(dict(zip(names, values.reshape(-1, len(names)).T, strict=True)))
