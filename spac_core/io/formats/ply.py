"""The vertices of a PLY file, ascii or binary."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from spac_core.io.cloud import Cloud
from spac_core.io.formats.table import (
    Layout,
    as_float,
    filled_lines,
    flattened,
    pack,
    split_header,
    unpack_ascii,
    unpack_binary,
)

_NAMES = {
    "i1": "char",
    "u1": "uchar",
    "i2": "short",
    "u2": "ushort",
    "i4": "int",
    "u4": "uint",
    "f4": "float",
    "f8": "double",
}
_TYPES = {alias: code for code, name in _NAMES.items() for alias in (name, np.dtype(code).name)}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


def read_ply(path: Path) -> Cloud:
    parts = split_header(path.read_bytes(), rb"end_header[ \t]*")
    if not parts or parts[0][0].lower() != "ply":
        raise ValueError("no header from ply to end_header was found: the file is truncated or is not a PLY")
    header, body = parts
    try:
        encoding, layout, rows = _interpret("\n".join(header))
    except (KeyError, IndexError) as error:
        raise ValueError(f"the PLY header is malformed, or a vertex has a list or unknown type ({error})") from error
    if encoding != "ascii":
        return Cloud.from_columns(unpack_binary(body, layout, rows))
    return Cloud.from_columns(unpack_ascii(filled_lines(body), layout, rows))


def write_ply(cloud: Cloud, file: BinaryIO) -> None:
    columns = flattened(cloud.columns())
    records = pack(
        {name: v if v.dtype.str[1:] in _NAMES else as_float(name, v, np.float64) for name, v in columns.items()}
    )
    properties = [f"property {_NAMES[records.dtype[name].str[1:]]} {name}" for name in records.dtype.names or ()]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(cloud)}", *properties, "end_header\n"]
    file.write("\n".join(header).encode())
    file.write(records.tobytes())


def _interpret(header: str) -> tuple[str, Layout, int]:
    preamble, *elements = re.split(r"^element\s", header, flags=re.MULTILINE)
    encoding = re.findall(r"^format\s+(\S+)", preamble, re.MULTILINE)[0]
    name, rows = elements[0].split()[0], elements[0].split()[1]
    properties = re.findall(r"^property\s+(\S+)\s+(.*\S)", elements[0], re.MULTILINE)
    if name != "vertex" or not rows.isdecimal() or not properties:
        raise ValueError(f"the first element must be the vertices, with their number and properties, not {name} {rows}")
    layout = [(field, np.dtype(_BYTE_ORDERS[encoding] + _TYPES[kind]), 1) for kind, field in properties]
    return encoding, layout, int(rows)
