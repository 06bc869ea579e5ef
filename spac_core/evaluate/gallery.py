"""A picture of inputs, outputs and true shapes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

_COLOURS = {"input": "#16324f", "output": "#2c7fb8", "truth": "#8c5a2b"}
_COLUMNS = 8
_CAMERA = Rotation.from_euler("zx", [-55, 20], degrees=True)


class Sample(NamedTuple):
    """(N, 3) clouds with z up."""

    title: str
    input: np.ndarray
    output: np.ndarray
    truth: np.ndarray | None = None


def draw_gallery(samples: Sequence[Sample]) -> Figure:
    """Each sample is a column, at one scale."""
    kinds = [kind for kind in _COLOURS if getattr(samples[0], kind) is not None]
    columns, bands = min(len(samples), _COLUMNS), -(-len(samples) // _COLUMNS)
    figure = Figure(figsize=(2.1 * columns, 2 * len(kinds) * bands))
    figure.subplots_adjust(0.02, 0.01, 1, 1 - 0.2 / (len(kinds) * bands), 0.05, 0.2)
    for index, sample in enumerate(samples):
        band, column = divmod(index, columns)
        clouds = [_CAMERA.apply(np.array(getattr(sample, kind), float)) for kind in kinds]
        low, high = clouds[-1].min(axis=0), clouds[-1].max(axis=0)
        for row, (kind, cloud) in enumerate(zip(kinds, clouds, strict=True)):
            panel = figure.add_subplot(len(kinds) * bands, columns, (band * len(kinds) + row) * columns + column + 1)
            right, depth, up = ((cloud - (low + high) / 2) / max((high - low).max(), 1e-9))[np.argsort(-cloud[:, 1])].T
            fade = np.clip(0.4 + 0.8 * depth, 0, 0.85)[:, None]
            panel.scatter(right, up, c=to_rgb(_COLOURS[kind]) * (1 - fade) + fade, s=1.5, linewidths=0)
            panel.set(xlim=(-0.55, 0.55), ylim=(-0.55, 0.55), aspect="equal")
            panel.set_axis_off()
            panel.set_title(kind if row else sample.title, fontsize=8, parse_math=False)
    return figure
