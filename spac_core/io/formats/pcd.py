"""PCL's PCD: ascii, binary and binary_compressed."""

import struct
from pathlib import Path
from typing import BinaryIO

import lzf
import numpy as np

from spac_core.io.cloud import Cloud
from spac_core.io.formats.table import (
    Layout,
    filled_lines,
    name_columns,
    pack,
    split_header,
    unpack_ascii,
    unpack_binary,
)

_MAX_LZF_RATIO = 90
"""Three bytes of LZF stand for at most 264."""


def read_pcd(path: Path) -> Cloud:
    if not (parts := split_header(path.read_bytes(), rb"DATA[ \t][^\r\n]*")):
        raise ValueError("no PCD header ending in a DATA line was found: the file is truncated or is not a PCD")
    header, body = {key.upper(): values for key, *values in map(str.split, parts[0])}, parts[1]
    layout, rows, viewpoint = _interpret(header)
    encoding = " ".join(header["DATA"]).lower()
    if encoding == "ascii":
        lines = filled_lines(body)
        if len(lines) > rows:
            raise ValueError(f"the header claims {rows:,} points, but the file holds {len(lines):,}")
        columns = unpack_ascii(lines, layout, rows)
    elif encoding == "binary":
        columns = unpack_binary(body, layout, rows)
    elif encoding == "binary_compressed":
        columns = _unpack_compressed(bytes(body), layout, rows)
    else:
        raise ValueError(f"DATA is {encoding!r}, not ascii, binary or binary_compressed")
    return Cloud.from_columns(columns, viewpoint)


def write_pcd(cloud: Cloud, file: BinaryIO) -> None:
    records = pack(cloud.columns())
    names = records.dtype.names or ()
    kinds = [records.dtype[name] for name in names]
    header = {
        "VERSION": [0.7],
        "FIELDS": names,
        "SIZE": [kind.base.itemsize for kind in kinds],
        "TYPE": [kind.base.kind.upper() for kind in kinds],
        "COUNT": [kind.itemsize // kind.base.itemsize for kind in kinds],
        "WIDTH": [len(cloud)],
        "HEIGHT": [1],
        "VIEWPOINT": [*((0, 0, 0) if cloud.viewpoint is None else cloud.viewpoint), 1, 0, 0, 0],
        "POINTS": [len(cloud)],
        "DATA": ["binary"],
    }
    file.write("".join(f"{key} {' '.join(map(str, values))}\n" for key, values in header.items()).encode())
    file.write(records.tobytes())


def _interpret(header: dict[str, list[str]]) -> tuple[Layout, int, np.ndarray]:
    try:
        names = header["FIELDS"]
        kinds = [np.dtype(f"<{t.lower()}{size}") for t, size in zip(header["TYPE"], header["SIZE"], strict=True)]
        counts = [int(count) for count in header.get("COUNT", ["1"] * len(names))]
        layout = [field for field in zip(names, kinds, counts, strict=True) if field[2]]
        rows = int(header["POINTS"][0]) if "POINTS" in header else int(header["WIDTH"][0]) * int(header["HEIGHT"][0])
        viewpoint = np.array(header.get("VIEWPOINT", [0, 0, 0])[:3], np.float64).reshape(3)
    except KeyError as error:
        raise ValueError(f"the PCD header has no {error.args[0]} line") from error
    except (ValueError, TypeError, IndexError, SyntaxError) as error:
        raise ValueError(f"the lines of the PCD header do not fit together: {error}") from error
    numeric = all(kind.kind in "fiu" and 0 < count < 2**16 for _, kind, count in layout)
    if rows < 0 or not layout or not numeric or not np.isfinite(viewpoint).all():
        raise ValueError("the PCD header has an impossible TYPE, COUNT, POINTS or VIEWPOINT")
    return layout, rows, viewpoint


def _unpack_compressed(body: bytes, layout: Layout, rows: int) -> dict[str, np.ndarray]:
    """The fields lie one after another, not point by point."""
    if not rows:
        return unpack_binary(b"", layout, 0)
    packed, size = struct.unpack_from("<II", body.ljust(8, b"\xff"))
    if packed > len(body) - 8:
        raise ValueError(f"the compressed data needs {packed:,} bytes, but has {len(body):,}: the file is truncated")
    if size != rows * sum(kind.itemsize * count for _, kind, count in layout):
        layout = [field for field in layout if field[0] != "_"]  # PCL leaves its padding out
    sizes = [rows * kind.itemsize * count for _, kind, count in layout]
    data = lzf.decompress(body[8 : 8 + packed], size) if size == sum(sizes) <= packed * _MAX_LZF_RATIO else None
    if data is None or len(data) != size:
        raise ValueError(f"the compressed data does not hold the {rows:,} points that the header claims")
    starts = np.cumsum([0, *sizes])
    parts = [
        np.frombuffer(data, kind, rows * count, start).reshape(rows, count)
        for (_, kind, count), start in zip(layout, starts, strict=False)
    ]
    return name_columns(layout, parts)
