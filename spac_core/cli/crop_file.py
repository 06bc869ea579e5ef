"""Reading the one or two cloud files that `spac mesh` and `spac edit` take."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from spac_core.cli.common import Vector

if TYPE_CHECKING:
    from spac_core.pipeline import Scan


def read_scan(path: Path, sensor_origin: Vector | None, up: Vector, instance_field: str = "instance") -> Scan:
    from spac_core.io.formats import read_cloud
    from spac_core.pipeline import cut_crops

    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder: give one cloud file")
    try:
        cloud = read_cloud(path)
        if not len(cloud):
            raise ValueError("it holds no finite point")
        origin = next(place for place in (sensor_origin, cloud.viewpoint, (0, 0, 0)) if place is not None)
        return cut_crops(cloud, origin, up, instance_field)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def require_new(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    from spac_core.io.formats.naming import identities

    protected = identities(inputs)
    for output in outputs:
        if identities([output]) & protected:
            raise FileExistsError(f"the result would overwrite the input {output}: choose another --out")
