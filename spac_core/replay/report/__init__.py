"""The report: one HTML file that opens offline."""

import json
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from plotly.offline import get_plotlyjs

from spac_core.common.files import atomic_path


def write_report(path: Path, contents: dict[str, Any]) -> None:
    """Users' text enters only as JSON with no "<" in it, and the page sets it only as text."""

    def read(name: str) -> str:
        return files(__name__).joinpath(name).read_text(encoding="utf-8")

    html = Template(read("page.html")).substitute(
        style=read("style.css"),
        plotly=get_plotlyjs(),
        data=json.dumps(contents, separators=(",", ":")).replace("<", "\\u003c"),
        **{name: read(f"{name}.js") for name in ("figures", "viewer", "player")},
    )
    with atomic_path(path) as temporary:
        temporary.write_text(html, encoding="utf-8")
