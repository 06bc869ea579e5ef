"""PNG pictures of crops and their completions."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.spatial.transform import Rotation

from spac_core.completion import Completion
from spac_core.files import atomic_path
from spac_core.geometry.view import spread_indices

COLOURS = {"observed": "#16324f", "interface": "#e4572e", "generated": "#4fa3d1"}
_COLUMNS, _MAX_POINTS = 6, 20_000


def draw_completions(completions: Sequence[Completion], path: Path, titles: Sequence[str] | None = None) -> None:
    """Write a PNG that shows each crop above its completion, seen from the side that the sensor saw."""
    columns = max(1, min(len(completions), _COLUMNS))
    rows = 2 * max(1, math.ceil(len(completions) / columns))
    figure = Figure(figsize=(max(2.8 * columns, 4.5), 1.75 * rows + 0.4), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False)
    for panel in panels.flat:
        panel.set_axis_off()
    for index, completion in enumerate(completions):
        row, column = divmod(index, columns)
        title = titles[index] if titles else f"{completion.observed.sum():,} points"
        _draw_pair(completion, title, *panels[2 * row : 2 * row + 2, column])
    keys = [Line2D([], [], marker="o", linestyle="", color=colour, label=name) for name, colour in COLOURS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format="png", dpi=100)


def _draw_pair(completion: Completion, title: str, above: Axes, below: Axes) -> None:
    verdict = completion.label if completion.refusal else f"{completion.label}, confidence {completion.confidence:.2f}"
    above.set_title(title, fontsize=9, parse_math=False)
    below.set_title(verdict.replace("_", " "), fontsize=9)
    if not len(completion.points):
        return
    shown = spread_indices(len(completion.points), _MAX_POINTS)
    local = completion.box.to_local(completion.points[shown])
    observed = completion.observed[shown]
    right, depth, up = _camera(local[observed]).apply(local).T
    kinds = np.where(completion.interface[shown], 1, np.where(observed, 0, 2))
    # Far points fade, which is all the shading that a cloud needs.
    fade = 0.75 * (depth - depth.min()) / max(np.ptp(depth), 1e-6) * ~observed
    colours = np.array([to_rgb(colour) for colour in COLOURS.values()])[kinds] * (1 - fade[:, None]) + fade[:, None]
    order = np.lexsort((-depth, observed))
    for panel, drawn in ((above, order[observed[order]]), (below, order)):
        panel.scatter(right[drawn], up[drawn], c=colours[drawn], s=4, linewidths=0)
        panel.update_datalim([(right.min(), up.min()), (right.max(), up.max())])
        panel.set_aspect("equal", adjustable="datalim")


def _camera(observed: np.ndarray) -> Rotation:
    """A three-quarter view from above, from the corner of the box that the (N, 3) observed points lean to."""
    front, left = observed[:, :2].sum(axis=0) >= 0
    return Rotation.from_euler("zx", [180 * left + (25 if front == left else -25), 15], degrees=True)
