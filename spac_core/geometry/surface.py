"""From points to a closed triangle surface."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from spac_core.common.limits import MAX_GENERATED_POINTS
from spac_core.common.parts import NO_PART
from spac_core.geometry.alpha_shape import alpha_shape
from spac_core.geometry.canonical import spread_indices

# The spacing is the distance to this neighbour, in the sparsest tenth of a cloud.
_NEIGHBOUR, _SPARSEST = 8, 90
_ALPHA_IN_SPACINGS = 2.0
_ALPHAS = 1e-6, 1e6
_FEWEST_POINTS = _NEIGHBOUR + 1
_FEWEST_GENERATED = 128
_MEASURED_POINTS = 2048


class Surface(NamedTuple):
    vertices: np.ndarray
    """(V, 3) float64; some of the object's own points, unmoved."""
    triangles: np.ndarray
    """(T, 3) indices of vertices, anticlockwise from outside."""
    part: np.ndarray | None
    """(V,)"""
    alpha: float
    """The radius, in metres, of the ball that carved it."""


def mesh_points(
    points: np.ndarray,
    observed: np.ndarray,
    part: np.ndarray | None = None,
    alpha: float | None = None,
    max_points: int = MAX_GENERATED_POINTS,
) -> Surface:
    """The alpha shape of (M, 3) finite points, of which the (M,) `observed` may be far denser than the rest.

    It uses at most `max_points` of them. By default `alpha` follows from their spacing.
    """
    check_alpha(alpha)
    points = np.asarray(points, np.float64)
    # The generated points alone cover the unseen side, so the gaps between them are the ones to bridge.
    cover = points[~observed] if (~observed).sum() >= _FEWEST_GENERATED else points
    spacing = _spacing(cover[spread_indices(len(cover), max_points)])
    cell = min(spacing, alpha or spacing) / 4
    while len(rows := _one_in_each_cell(points, cell)) > max_points:
        cell *= max(1.1, math.sqrt(len(rows) / max_points))
    alpha = alpha or _ALPHA_IN_SPACINGS * spacing
    # Flat faces and regular scans have no unique triangulation until they are shaken.
    shaken = points[rows] - points[rows[0]] + np.random.default_rng(0).normal(0, cell / 20, (len(rows), 3))
    triangles = alpha_shape(shaken, alpha) if len(rows) > 4 else np.empty((0, 3), int)
    if not len(triangles):
        raise ValueError(f"its points lie too far apart to span a surface at an alpha of {alpha:.3g} m")
    used, corners = np.unique(triangles, return_inverse=True)
    return Surface(points[rows[used]], corners.reshape(-1, 3), None if part is None else part[rows[used]], alpha)


def check_alpha(alpha: float | None) -> None:
    if alpha is not None and not _ALPHAS[0] <= alpha <= _ALPHAS[1]:
        raise ValueError(f"alpha must be from {_ALPHAS[0]:g} to {_ALPHAS[1]:g} m, not {alpha}")


def join_surfaces(surfaces: Sequence[Surface]) -> Surface:
    """One or more as one, with their largest alpha. It has parts if any of them has."""
    vertices, triangles, parts, alphas = zip(*surfaces, strict=True)
    starts = np.cumsum([0, *map(len, vertices)])
    shifted = [each + start for each, start in zip(triangles, starts, strict=False)]
    filled = [np.full(len(each.vertices), NO_PART, np.uint8) if each.part is None else each.part for each in surfaces]
    part = None if all(each is None for each in parts) else np.concatenate(filled)
    return Surface(np.concatenate(vertices), np.concatenate(shifted), part, max(alphas))


def _spacing(points: np.ndarray) -> float:
    distinct = points[_distinct_rows(points)]
    if len(distinct) < _FEWEST_POINTS:
        raise ValueError(f"a surface needs {_FEWEST_POINTS} distinct points, but it has {len(distinct)}")
    asked = distinct[spread_indices(len(distinct), _MEASURED_POINTS)]
    return float(np.percentile(KDTree(distinct, balanced_tree=False).query(asked, [_NEIGHBOUR + 1])[0], _SPARSEST))


def _one_in_each_cell(points: np.ndarray, cell: float) -> np.ndarray:
    return _distinct_rows(np.floor(points / cell))


def _distinct_rows(values: np.ndarray) -> np.ndarray:
    """The first of each set of equal (N, 3) rows. Ten times as quick as `np.unique` along an axis."""
    order = np.lexsort(values.T)
    return order[np.diff(values[order], axis=0, prepend=np.nan).any(axis=1)]
