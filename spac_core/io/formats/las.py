"""LAS and LAZ, through laspy."""

from pathlib import Path

import numpy as np

from spac_core.common.limits import MAX_CROP_POINTS
from spac_core.io.cloud import AXES, Cloud


def read_las(path: Path) -> Cloud:
    """Coordinates are scaled and offset as the header says. The other dimensions become fields."""
    import laspy
    from lazrs import LazrsError

    try:
        with laspy.open(path) as reader:
            claimed = reader.header.point_count
            if claimed > MAX_CROP_POINTS:
                raise ValueError(f"it claims {claimed:,} points, over the limit of {MAX_CROP_POINTS:,}")
            points = reader.read().points
    except (laspy.LaspyException, LazrsError, ValueError) as error:
        raise ValueError(f"the file cannot be read as LAS or LAZ: {error}") from error
    if len(points) < claimed:
        raise ValueError(f"the header claims {claimed:,} points, but the file holds {len(points):,}: it is truncated")
    names = [*AXES, *(name for name in points.point_format.dimension_names if name not in ("X", "Y", "Z"))]
    return Cloud.from_columns({name: np.asarray(points[name]) for name in names})
