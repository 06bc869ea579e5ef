"""A point cloud with whatever else its source recorded for each point."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

AXES = ("x", "y", "z")
RESULT_FIELDS = ("instance", "observed", "confidence")
"""The first fields of a completed cloud."""


@dataclass(frozen=True, eq=False)
class Cloud:
    points: np.ndarray
    """(N, 3) metres; float64 where float32 would not hold the source's coordinates."""
    fields: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each (N,) or (N, K)."""
    viewpoint: np.ndarray | None = None
    """(3,) the sensor's position, where the source gives it."""

    @classmethod
    def from_columns(cls, columns: Mapping[str, np.ndarray], viewpoint: np.ndarray | None = None) -> Cloud:
        """A cloud from named columns, of which x, y and z, in either letter case, are the coordinates."""
        names = {name.lower(): name for name in reversed(list(columns))}
        if not all(axis in names and columns[names[axis]].ndim == 1 for axis in AXES):
            raise ValueError(f"a cloud needs the fields x, y and z, one number each, but this has {list(columns)}")
        fields = dict(columns)
        axes = [fields.pop(names[axis]) for axis in AXES]
        points = np.empty((len(axes[0]), 3), np.result_type(np.float32, *(axis.dtype for axis in axes)))
        with np.errstate(invalid="ignore"):  # widening a signalling NaN
            points[:, 0], points[:, 1], points[:, 2] = axes
        return cls(points, fields, viewpoint)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def is_result(self) -> bool:
        return tuple(self.fields)[:3] == RESULT_FIELDS

    def columns(self) -> dict[str, np.ndarray]:
        return dict(zip(AXES, self.points.T, strict=True)) | dict(self.fields)

    def field_named(self, name: str) -> str | None:
        """The field's own spelling, if there is one of that name in any letter case."""
        return name if name in self.fields else next((own for own in self.fields if own.lower() == name.lower()), None)

    def take(self, rows: np.ndarray) -> Cloud:
        """The points at the (M,) indices `rows`."""
        fields = {name: values[rows] for name, values in self.fields.items()}
        return replace(self, points=self.points.take(rows, axis=0), fields=fields)

    def finite(self) -> Cloud:
        """Without the points that have a NaN or an infinity."""
        x, y, z = self.points.T
        return self._where(np.isfinite(x) & np.isfinite(y) & np.isfinite(z))

    def returns(self) -> Cloud:
        """Without the missing returns, which drivers mark with NaN, an infinity or (0, 0, 0)."""
        x, y, z = self.points.T
        return self._where((x != 0) | (y != 0) | (z != 0)).finite()

    def _where(self, keep: np.ndarray) -> Cloud:
        return self if keep.all() else self.take(np.flatnonzero(keep))
