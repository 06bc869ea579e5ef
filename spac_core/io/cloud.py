"""A point cloud with whatever else its source recorded for each point."""

from __future__ import annotations

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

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
    message: Any = None
    """The PointCloud2 that it was decoded from, if any."""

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

    def intensity(self) -> np.ndarray:
        """(N,) zeros if the cloud has none."""
        name = self.field_named("intensity")
        return self.fields[name] if name and self.fields[name].ndim == 1 else np.zeros(len(self), np.float32)

    def take(self, rows: np.ndarray) -> Cloud:
        """The points at the (M,) indices `rows`."""
        fields = {name: values[rows] for name, values in self.fields.items()}
        return replace(self, points=self.points.take(rows, axis=0), fields=fields)

    def where(self, keep: np.ndarray) -> Cloud:
        """The points for which the (N,) `keep` is true."""
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def finite(self) -> Cloud:
        """Without the points that have a NaN or an infinity."""
        return self.where(self._is_finite())

    def returns(self) -> Cloud:
        """Without the missing returns, which drivers mark with NaN, an infinity or (0, 0, 0)."""
        return self.where(self._is_return())

    def return_rows(self) -> np.ndarray:
        """The indices of the points that `returns` keeps."""
        return np.flatnonzero(self._is_return())

    def _is_finite(self) -> np.ndarray:
        x, y, z = self.points.T
        return np.asarray(np.isfinite(x) & np.isfinite(y) & np.isfinite(z))

    def _is_return(self) -> np.ndarray:
        x, y, z = self.points.T
        return np.asarray(((x != 0) | (y != 0) | (z != 0)) & self._is_finite())


def unused_name(name: str, taken: Container[str]) -> str:
    """For a field of the input, in a result whose own fields have the `taken` names."""
    while name in taken:
        name = f"input_{name}"
    return name
