"""The report: one HTML file that opens offline."""

import json
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from plotly.offline import get_plotlyjs

from spac_core.common.files import atomic_path


def write_report(
    path: Path, metrics: dict[str, Any], timeline: list[dict[str, float]], gallery: dict[str, Any]
) -> None:
    """Users' text enters only as JSON with no "<" in it, and the page sets it only as text."""
    data = json.dumps({"metrics": metrics, "timeline": timeline, "gallery": gallery}).replace("<", "\\u003c")
    page, style, figures, viewer = (
        files(__name__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.html", "style.css", "figures.js", "viewer.js")
    )
    html = Template(page).substitute(style=style, plotly=get_plotlyjs(), data=data, figures=figures, viewer=viewer)
    with atomic_path(path) as temporary:
        temporary.write_text(html, encoding="utf-8")
