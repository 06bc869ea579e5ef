"""NumPy's .npy, and the bare float32 .bin of KITTI and nuScenes."""

from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np

from spac_core.io.cloud import AXES, RESULT_FIELDS, Cloud
from spac_core.io.formats.table import as_float, default_names, flattened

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
    columns = default_names(table.shape[1])
    if _is_result(table):
        columns[3:6] = RESULT_FIELDS
    return Cloud.from_columns(dict(zip(columns, table.T, strict=True)))


def _is_result(table: np.ndarray) -> bool:
    """Whether the columns after z hold what `RESULT_FIELDS` do. A plain table has no names to say so."""
    if table.shape[1] < 6:
        return False
    instance, observed, confidence = table.T[3:6]
    with np.errstate(invalid="ignore"):
        generated = (observed == 0) & (confidence >= 0) & (confidence <= 1)
        rows = (instance % 1 == 0) & (generated | (observed == 1) & (confidence == 1))
    return bool(rows.all() and (observed.any() or not len(table)))


def write_npy(cloud: Cloud, file: BinaryIO) -> None:
    """A plain table with a column for each field: float32, unless that would change a value."""
    columns = flattened(cloud.columns())
    try:
        table = [as_float(name, values, np.float32) for name, values in columns.items()]
    except ValueError:
        table = [as_float(name, values, np.float64) for name, values in columns.items()]
    np.save(file, np.column_stack(table))


def write_bin(cloud: Cloud, file: BinaryIO) -> None:
    """KITTI's rows of float32 x, y, z and intensity. It has no room for other fields."""
    columns = [as_float(name, values, np.float32) for name, values in zip(AXES, cloud.points.T, strict=True)]
    file.write(np.column_stack([*columns, cloud.intensity()]).astype("<f4").tobytes())


def read_bin(path: Path) -> Cloud:
    data = path.read_bytes()
    values = np.frombuffer(data, "<f4", len(data) // 4)
    # Nothing in the file gives its layout, but only nuScenes' has a beam number as every fifth value.
    has_rings = values[4::5].any() and np.isin(values[4::5], np.arange(256)).all()
    if len(data) % 20 == 0 and (has_rings or path.name.lower().endswith(".pcd.bin")):
        names = [*AXES, "intensity", "ring"]
    elif len(data) % 12 == 0 and _mean_step(values, 3) < _mean_step(values, 4) / 2:
        names = [*AXES]
    elif len(data) % 16 == 0 and not (values[3::4] < 0).any():
        names = [*AXES, "intensity"]
    else:
        raise ValueError(
            "the file is truncated, or its rows are not float32 x y z, with KITTI's intensity or nuScenes' intensity "
            "and ring: save it as PCD or NPY"
        )
    return Cloud.from_columns(dict(zip(names, values.reshape(-1, len(names)).T, strict=True)))


def _mean_step(values: np.ndarray, width: int) -> float:
    """Between values that are `width` apart. It is least for a row's true width, which compares x with x."""
    sample = np.nan_to_num(values[:60_000].astype(np.float64)).clip(-1e9, 1e9)
    return float(np.abs(sample[width:] - sample[:-width]).mean()) if len(sample) > 4 * width else np.nan
