"""XYZ, TXT and CSV: a point on each line, as scripts, spreadsheets and CloudCompare save them."""

import contextlib
import csv
import re
from pathlib import Path

import numpy as np

from spac_core.io.cloud import AXES, Cloud
from spac_core.io.formats.table import default_names, narrowed, parse_numbers, truncated

_DELIMITERS = (";", "\t", "|", ",", None)
"""In the order tried; None is any white space."""
_MAX_PREAMBLE_LINES, _MAX_LINE = 1000, 10_000
_MISSING = ("", "na", "n/a", "#n/a")
_ALIASES = {"easting": "x", "northing": "y", "elevation": "z", "points:0": "x", "points:1": "y", "points:2": "z"}


def read_text(path: Path) -> Cloud:
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\N{MINUS SIGN}", "-")
    if "\0" in text:
        raise ValueError("the file is not UTF-8 text: save it as UTF-8, or give it the suffix of its format")
    lines = [line for line in text.splitlines() if line.strip(' \t,;|"')]
    if not lines or (len(lines) == 1 and _header(lines[0], None)):
        return Cloud(np.empty((0, 3), np.float32))
    start, delimiter = _find_table(lines)
    rows = [line for line in lines[start:] if not _is_comment(line)]
    if numbered := _numbered_header(rows, delimiter):
        lines, start, rows = [numbered], 1, rows[1:]
    if start and lines[start - 1].strip().isdecimal() and int(lines[start - 1]) > len(rows):
        raise truncated(int(lines[start - 1]), len(rows))
    cells = _split(rows[0], delimiter)
    names = _find_names(lines[:start], delimiter, cells)
    wanted = [index for index, name in enumerate(names) if name in AXES or _is_number(_or_nan(cells[index]))]
    table = _parse(rows, delimiter, wanted, len(cells))
    cloud = Cloud.from_columns({names[index]: narrowed(column) for index, column in zip(wanted, table.T, strict=True)})
    if 0 < np.isnan(cloud.points).all(axis=0).sum() < 3:
        raise ValueError("one of the columns x, y and z has no values")
    return cloud


def _find_table(lines: list[str]) -> tuple[int, str | None]:
    """The first row, and what parts its cells: the first line with three numbers, or a spoilt row just before it."""
    for index, line in enumerate(lines[:_MAX_PREAMBLE_LINES]):
        for delimiter in _DELIMITERS:
            if _count_numbers(line, delimiter) >= 3:
                while index and _count_numbers(lines[index - 1], delimiter) == 2 and not lines[index - 1][0].isalpha():
                    index -= 1
                return index, delimiter
    raise ValueError("no line has three numbers for x, y and z")


def _numbered_header(rows: list[str], delimiter: str | None) -> str:
    """Names for the columns if the first row only numbers them from 0, as pandas does, after any column of indices."""
    cells = _trimmed(_split(rows[0], delimiter))
    numbers = cells[1:] if cells[0] == "" else cells
    if numbers != list(map(str, range(len(numbers)))) or len(rows) < 2:
        return ""
    if len(numbers) == len(cells) and all(re.fullmatch(r"-?\d*", cell) for cell in _split(rows[1], delimiter)):
        raise ValueError(f"the first row {rows[0]!r} may be a point or a header: add a header that names x, y and z")
    return (delimiter or " ").join(["index"] * (len(cells) - len(numbers)) + default_names(len(numbers)))


def _find_names(preamble: list[str], delimiter: str | None, cells: list[str]) -> list[str]:
    """A name for each of the first row's `cells`, but for the empty ones that spreadsheets add at the end."""
    filled = len(_trimmed(cells))
    for line in reversed(preamble):
        if names := _header(line, delimiter):
            if not filled <= len(names) <= len(cells) or any(names.count(axis) != 1 for axis in AXES):
                raise ValueError(
                    f"the header {line!r} does not fit the rows' {filled} columns, with x, y and z once each"
                )
            return [name or f"column_{index + 1}" for index, name in enumerate(names)]
    if preamble and 3 < filled == len(_trimmed(_split(preamble[-1], delimiter))) and not _is_comment(preamble[-1]):
        raise ValueError(f"the header {preamble[-1]!r} does not say which columns are x, y and z: name them so")
    return default_names(max(filled, min(len(cells), 3)))


def _header(line: str, delimiter: str | None) -> list[str]:
    """The line's names for the columns, if two or more of them are x, y or z."""
    bare = re.sub(r"^\s*(//|#|%)|\s*[(\[][^)\]]{0,20}[)\]]", "", line[:_MAX_LINE])  # without a comment mark or units
    for candidate in (delimiter, *_DELIMITERS):
        names = [name.lower().removeprefix("field.") for name in _trimmed(_split(bare, candidate))]
        names = [name if _ALIASES.get(name) in names else _ALIASES.get(name, name) for name in names]
        if len(set(AXES) & set(names)) >= 2 and not (candidate is None and re.search("[,;]", bare)):
            return names
    return []


def _parse(rows: list[str], delimiter: str | None, wanted: list[int], width: int) -> np.ndarray:
    """(N, len(wanted)). NumPy reads a plain table ten times as fast; the rest is read cell by cell."""
    with contextlib.suppress(ValueError):
        return parse_numbers(rows, delimiter=delimiter, comments=None)[:, wanted]
    table, marks = np.empty((len(rows), len(wanted))), set()
    for index, row in enumerate(rows):
        cells = _split(row, delimiter)
        if any(cells[width:]) or len(cells) <= wanted[-1]:
            raise ValueError(f"the row {row!r} has {len(cells)} values, but the first row has {width}")
        numbers = ";".join(_or_nan(cells[column]) for column in wanted)
        marks |= {mark for mark in ".," if mark in numbers}
        if len(marks) > 1:
            raise ValueError(f"numbers have both points and commas by the row {row!r}: use one, as the decimal mark")
        try:
            table[index] = list(map(float, numbers.replace(",", ".").split(";")))
        except ValueError as error:
            raise ValueError(f"the row {row!r} is not numbers like the first ({error})") from error
    return table


def _split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return line.replace('"', "").split()
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    return [cell.strip() for cell in next(csv.reader([line[:_MAX_LINE]], delimiter=delimiter, skipinitialspace=True))]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _count_numbers(line: str, delimiter: str | None) -> int:
    return 0 if _is_comment(line) else sum(map(_is_number, _split(line, delimiter)))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "//", "%"))


def _or_nan(cell: str) -> str:
    return "nan" if cell.lower() in _MISSING else cell


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf(inity)?)", cell, re.IGNORECASE))
