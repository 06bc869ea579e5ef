"""The file objects.jsonl: a line of JSON for each cloud, with its objects."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spac_core.common.files import atomic_path

if TYPE_CHECKING:
    from spac_core.io.detections import Detection

OBJECTS_FILE = "objects.jsonl"
OBJECTS_FORMAT = 1


def object_record(item: Detection) -> dict[str, Any]:
    box, speed_error = item.box, item.velocity_error
    return {
        "label": item.label,
        "score": _rounded(item.score),
        "id": item.id,
        "box": _listed([*box.centre.tolist(), *box.size.tolist(), box.yaw]),
        "orientation": _listed(box.orientation.tolist()),
        "box_error": None if item.box_error is None else _listed(item.box_error.tolist()),
        "velocity": None if item.velocity is None else _listed(item.velocity.tolist()),
        "velocity_error": None if speed_error is None else _rounded(speed_error),
    }


def object_line(source: Mapping[str, Any], records: Sequence[Mapping[str, Any]]) -> str:
    """`source` says which cloud they are of."""
    return json.dumps({"spac_objects": OBJECTS_FORMAT, **source, "objects": records}) + "\n"


def update_lines(path: Path, lines: Mapping[str, str]) -> None:
    """Write the line of each `output`, and keep the lines of other outputs that are still in the folder."""
    with _locked(path.parent):
        earlier = path.read_text(encoding="utf-8").splitlines(keepends=True) if path.exists() else []
        named = {json.loads(line).get("output"): line for line in earlier}
        kept = {name: line for name, line in named.items() if name and path.with_name(name).exists()}
        with atomic_path(path) as temporary:
            temporary.write_text("".join((kept | dict(lines)).values()), encoding="utf-8")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Several commands may fill one folder at once. Windows, and some network file systems, cannot lock it."""
    with ExitStack() as held:
        with suppress(ImportError, OSError):
            import fcntl

            held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _listed(values: list[float]) -> list[float | None]:
    return list(map(_rounded, values))


def _rounded(value: float) -> float | None:
    """JSON has neither NaN nor infinity."""
    return round(float(value), 5) if math.isfinite(value) else None
