"""Rows of numbers, in binary or as text: the body of most cloud files."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spac_core.io.cloud import AXES

Layout = Sequence[tuple[str, np.dtype, int]]
"""Each field's name, type and count."""

_MAX_HEADER_BYTES = 2**20


def split_header(data: bytes, last_line: bytes) -> tuple[list[str], memoryview] | None:
    """The lines that are not blank, up to the first that the pattern `last_line` matches, and the bytes after it."""
    pattern = re.compile(rb"[\r\n][ \t]*" + last_line + rb"(?:\r?\n|\r|\Z)", re.IGNORECASE)
    if not (end := pattern.search(data, 0, _MAX_HEADER_BYTES)):
        return None
    lines = map(str.strip, re.split(r"[\r\n]", data[: end.end()].decode("utf-8-sig", errors="replace")))
    return list(filter(None, lines)), memoryview(data)[end.end() :]


def filled_lines(body: memoryview) -> list[str]:
    return [line for line in str(body, errors="replace").splitlines() if line.strip()]


def unpack_binary(data: bytes | memoryview, layout: Layout, rows: int) -> dict[str, np.ndarray]:
    step = sum(kind.itemsize * count for _, kind, count in layout)
    if rows * step > len(data):
        raise truncated(rows, len(data) // step)
    records = np.frombuffer(data, [("", kind, (count,)) for _, kind, count in layout], rows)
    return name_columns(layout, [records[f"f{index}"] for index in range(len(layout))])


def unpack_ascii(lines: Sequence[str], layout: Layout, rows: int) -> dict[str, np.ndarray]:
    if rows > len(lines):
        raise truncated(rows, len(lines))
    counts = [count for _, _, count in layout]
    table = parse_numbers(lines[:rows]) if rows else np.empty((0, sum(counts)))
    if table.shape != (rows, sum(counts)):
        raise ValueError(f"the header describes {sum(counts)} numbers in a row, but rows have {table.shape[1]}")
    parts = np.split(table, np.cumsum(counts)[:-1], axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        # Digits that the declared type cannot hold are still the user's coordinates.
        typed = [
            narrowed(part) if name.lower() in AXES and kind.itemsize < 8 else part.astype(kind)
            for part, (name, kind, _) in zip(parts, layout, strict=True)
        ]
    start = 0
    for index, (name, kind, count) in enumerate(layout):
        if kind.itemsize == 8 and kind.kind in "iu" and rows:  # float64 would round them
            typed[index] = parse_numbers(lines[:rows], dtype=kind, usecols=range(start, start + count))
        elif name in ("rgb", "rgba") and kind == np.float32 and (parts[index] % 1 == 0).all():
            typed[index] = parts[index].astype(np.uint32).view(np.float32)  # PCL prints a packed colour's bits
        start += count
    return name_columns(layout, typed)


def name_columns(layout: Layout, parts: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Each field's (N, count) part by name, as (N,) where the count is 1, without PCL's padding."""
    return {
        name: (part[:, 0] if count == 1 else part).astype(part.dtype.newbyteorder("="), copy=False)
        for (name, _, count), part in zip(layout, parts, strict=True)
        if name != "_"
    }


def parse_numbers(lines: Sequence[str], **options: Any) -> np.ndarray:
    """(N, K) float64."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return np.loadtxt(lines, ndmin=2, **options)
    except ValueError as error:
        raise ValueError(f"the rows are not a table of numbers: {str(error).split(';')[0]}") from error


def narrowed(values: np.ndarray) -> np.ndarray:
    """Numbers that were text, as float32 unless that would move one by a twentieth of a millimetre."""
    with np.errstate(invalid="ignore", over="ignore"):
        single = values.astype(np.float32)
        return values if (np.abs(single - values) > 5e-5).any() else single


def pack(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """Little-endian records with no padding, whose fields have names that a file's header can hold."""
    names: list[str] = []
    for name in columns:
        name = re.sub(r"[^!-~]", "_", name)
        names.append(name if name not in names else f"{name}_{len(names)}")
    kinds = [np.dtype("u1") if values.dtype == bool else values.dtype.newbyteorder("<") for values in columns.values()]
    shapes = [values.shape[1:] for values in columns.values()]
    return np.rec.fromarrays(list(columns.values()), np.dtype(list(zip(names, kinds, shapes, strict=True))))


def flattened(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """With each (N, K) field as K fields."""
    flat: dict[str, np.ndarray] = {}
    for name, values in columns.items():
        flat |= {name: values} if values.ndim == 1 else {f"{name}_{k}": part for k, part in enumerate(values.T)}
    return flat


def as_float(name: str, values: np.ndarray, kind: type[np.floating[Any]]) -> np.ndarray:
    """A field in a float type. Raises ValueError unless every value can be had back, to the bit."""
    with np.errstate(invalid="ignore", over="ignore"):
        converted = values.astype(kind)
        if converted.astype(values.dtype).tobytes() != values.tobytes():
            raise ValueError(f"this format would change values of the field {name!r}: write pcd, which keeps them")
    return converted


def default_names(count: int) -> list[str]:
    """For columns that a file does not name."""
    return [*AXES, "intensity"][:count] if count <= 4 else [*AXES, *(f"column_{k}" for k in range(4, count + 1))]


def truncated(claimed: int, held: int) -> ValueError:
    return ValueError(f"the header claims {claimed:,} points, but the file holds {held:,}: it is truncated or corrupt")
