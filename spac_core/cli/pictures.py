"""PNG pictures of crops, their completions and their parts."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.spatial.transform import Rotation

from spac_core.common.files import MARK, atomic_path
from spac_core.common.parts import PART_COLOURS, VEHICLE_PARTS
from spac_core.completion.results import Completion
from spac_core.geometry.canonical import spread_indices

COLOURS = {"observed": "#16324f", "interface": "#e4572e", "generated": "#4fa3d1"}
_COLUMNS, _MAX_POINTS = 6, 20_000


def draw_completions(
    completions: Sequence[Completion],
    path: Path,
    titles: Sequence[str] | None = None,
    part_names: Sequence[str] = VEHICLE_PARTS,
) -> None:
    """Write a PNG that shows each crop above its completion, seen from the side that the sensor saw.

    A completion that has parts is coloured by them.
    """
    figure, panels = _grid(len(completions), 2)
    for index, completion in enumerate(completions):
        title = titles[index] if titles else f"{completion.observed.sum():,} points"
        _draw_pair(completion, title, *panels[index])
    keys = COLOURS
    if any(completion.part is not None for completion in completions):
        keys = {"observed": COLOURS["observed"]} | dict(zip(part_names, PART_COLOURS, strict=False))
    _save(figure, keys, path)


def draw_strip(clouds: Mapping[str, tuple[np.ndarray, np.ndarray]], part_names: Sequence[str], path: Path) -> None:
    """Write a PNG of objects side by side, at one scale: by title, (N, 3) points in its own frame and (N,) parts."""
    figure, panels = _grid(len(clouds), 2, columns=len(clouds))
    for row, camera in enumerate((_camera(np.ones((1, 3))), Rotation.from_euler("z", 180, degrees=True))):
        views = [(camera.apply(points), parts) for points, parts in clouds.values()]
        every = np.concatenate([points for points, _ in views])
        for panel, (points, parts) in zip(panels[:, row], views, strict=True):
            shown = spread_indices(len(points), _MAX_POINTS)
            _scatter(panel, points[shown], _rgb(PART_COLOURS)[parts[shown]], every)
    for title, panel in zip(clouds, panels[:, 0], strict=True):
        panel.set_title(title, fontsize=9, parse_math=False)
    _save(figure, dict(zip(part_names, PART_COLOURS, strict=False)), path)


def _grid(count: int, height: int, columns: int = _COLUMNS) -> tuple[Figure, np.ndarray]:
    """A figure with at least `count` stacks of `height` panels, which are given as (stacks, height)."""
    columns = max(1, min(count, columns))
    rows = height * max(1, math.ceil(count / columns))
    figure = Figure(figsize=(max(2.8 * columns, 5.5), 1.75 * rows + 0.4), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False)
    for panel in panels.flat:
        panel.set_axis_off()
    return figure, panels.reshape(-1, height, columns).transpose(0, 2, 1).reshape(-1, height)


def _save(figure: Figure, keys: Mapping[str, str], path: Path) -> None:
    handles = [Line2D([], [], marker="o", linestyle="", color=colour, label=name) for name, colour in keys.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(keys), frameon=False)
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format="png", dpi=100, metadata={"Comment": MARK})


def _draw_pair(completion: Completion, title: str, above: Axes, below: Axes) -> None:
    verdict = completion.label if completion.refusal else f"{completion.label}, confidence {completion.confidence:.2f}"
    above.set_title(title, fontsize=9, parse_math=False)
    below.set_title(verdict.replace("_", " "), fontsize=9)
    if not len(completion.points):
        return
    shown = spread_indices(len(completion.points), _MAX_POINTS)
    local, observed = completion.box.to_local(completion.points[shown]), completion.observed[shown]
    points = _camera(local[observed]).apply(local)
    colours = _rgb(list(COLOURS.values()))[np.where(completion.interface[shown], 1, np.where(observed, 0, 2))]
    _scatter(above, points[observed], colours[observed], points, solid=observed[observed])
    if completion.part is None:
        _scatter(below, points, colours, points, solid=observed)
    else:
        _scatter(below, points, _rgb(PART_COLOURS)[completion.part[shown]], points)


def _scatter(
    panel: Axes, points: np.ndarray, colours: np.ndarray, frame: np.ndarray, solid: np.ndarray | None = None
) -> None:
    """Draw (N, 3) points given as right, depth and up, in the bounds of `frame`. The `solid` ones come on top."""
    solid = np.zeros(len(points), bool) if solid is None else solid
    (right, depth, up), low, high = points.T, frame.min(axis=0), frame.max(axis=0)
    # Far points fade, which is all the shading that a cloud needs.
    fade = (0.75 * (depth - low[1]) / max(high[1] - low[1], 1e-6) * ~solid)[:, None]
    order = np.lexsort((-depth, solid))
    panel.scatter(right[order], up[order], c=(colours * (1 - fade) + fade)[order], s=4, linewidths=0)
    panel.update_datalim([low[::2], high[::2]])
    panel.set_aspect("equal", adjustable="datalim")


def _rgb(colours: Sequence[str]) -> np.ndarray:
    return to_rgba_array(list(colours))[:, :3]


def _camera(observed: np.ndarray) -> Rotation:
    """A three-quarter view from above, from the corner of the box that the (N, 3) observed points lean to."""
    front, left = observed[:, :2].sum(axis=0) >= 0
    return Rotation.from_euler("zx", [180 * left + (25 if front == left else -25), 15], degrees=True)
