"""XYZ, TXT and CSV: a point on each line, as scripts, spreadsheets and CloudCompare save them."""

import csv
import re
from pathlib import Path

import numpy as np

from spac_core.io.cloud import AXES, Cloud
from spac_core.io.formats.table import default_names, narrowed, parse_numbers, truncated

_DELIMITERS = (";", "\t", "|", ",", None)
"""In the order tried; None is any white space."""
_MAX_PREAMBLE_LINES = 1000
_ALIASES = {"easting": "x", "northing": "y", "elevation": "z", "points:0": "x", "points:1": "y", "points:2": "z"}


def read_text(path: Path) -> Cloud:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError("the file is not UTF-8 text: save it as UTF-8, or give it the suffix of its format")
    lines = [line for line in text.splitlines() if line.strip(' \t,;|"')]
    if not lines:
        return Cloud(np.empty((0, 3), np.float32))
    start, delimiter = _find_table(lines)
    rows = [line for line in lines[start:] if not _is_comment(line)]
    cells = _split(rows[0], delimiter)
    names = _find_names(lines[:start], delimiter, len(cells))
    if start and lines[start - 1].strip().isdecimal() and int(lines[start - 1]) > len(rows):
        raise truncated(int(lines[start - 1]), len(rows))
    wanted = [index for index, name in enumerate(names) if name in AXES or _is_number(cells[index])]
    table = _parse(rows, delimiter, wanted, len(cells))
    return Cloud.from_columns({names[index]: narrowed(column) for index, column in zip(wanted, table.T, strict=True)})


def _find_table(lines: list[str]) -> tuple[int, str | None]:
    """The first line with three numbers, and what parts them."""
    for index, line in enumerate(lines[:_MAX_PREAMBLE_LINES]):
        for delimiter in _DELIMITERS:
            if not _is_comment(line) and sum(map(_is_number, _split(line, delimiter))) >= 3:
                return index, delimiter
    raise ValueError("no line has three numbers for x, y and z")


def _find_names(preamble: list[str], delimiter: str | None, width: int) -> list[str]:
    for line in reversed(preamble):
        bare = re.sub(r"^\W*(//|#|%)|\s*[(\[].*?[)\]]", "", line)  # without a comment mark or units
        for candidate in (delimiter, *_DELIMITERS):
            names = [name.strip().lower().removeprefix("field.") for name in _split(bare, candidate)]
            names = [name if _ALIASES.get(name) in names else _ALIASES.get(name, name) for name in names]
            if not set(AXES) <= set(names):
                continue
            if any(names[width:]) or len(names) < width or any(names.count(axis) > 1 for axis in AXES):
                raise ValueError(f"the header {line!r} does not name the {width} columns of the rows, each once")
            return [name or f"column_{index + 1}" for index, name in enumerate(names[:width])]
    if preamble and width > 3 and len(_split(preamble[-1], delimiter)) == width and not _is_comment(preamble[-1]):
        raise ValueError(f"the header {preamble[-1]!r} does not say which columns are x, y and z: name them so")
    return default_names(width)


def _parse(rows: list[str], delimiter: str | None, wanted: list[int], width: int) -> np.ndarray:
    """(N, len(wanted)). NumPy reads a plain table ten times as fast; the rest is read cell by cell."""
    try:
        return parse_numbers(rows, delimiter=delimiter, comments=None)[:, wanted]
    except ValueError:
        pass
    table, marks = np.empty((len(rows), len(wanted))), set()
    for index, row in enumerate(rows):
        cells = _split(row, delimiter)
        if len(cells) > width or (row.count(delimiter) + 1 if delimiter else len(cells)) < width:
            raise ValueError(f"the row {row!r} has {len(cells)} values, but the first row has {width}")
        numbers = [cells[column].strip() if column < len(cells) else "" for column in wanted]
        marks |= {mark for mark in ".," if any(mark in number for number in numbers)}
        if len(marks) > 1:
            raise ValueError(f"numbers have both points and commas by the row {row!r}: use one, as the decimal mark")
        try:
            table[index] = [float(number.replace(",", ".") or "nan") for number in numbers]
        except ValueError as error:
            raise ValueError(f"the row {row!r} is not {width} numbers like the first ({error})") from error
    return table


def _split(line: str, delimiter: str | None) -> list[str]:
    """The line's cells, without the empty ones that spreadsheets add at its end."""
    if delimiter is None:
        return line.replace('"', "").split()
    line = line.rstrip(f" {delimiter}")
    return (
        next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
        if '"' in line
        else line.split(delimiter)
    )


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "//", "%"))


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*[-+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf(inity)?)\s*", cell, re.IGNORECASE))
