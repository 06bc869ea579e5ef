"""Shapes of one category with a part on every point: ShapeNetPart's own, or PCN's with their twins' labels."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from spac_core.common.parts import PARTS
from spac_core.data.shapes.config import ShapeDataConfig
from spac_core.data.shapes.packed import pack, read_all, require_files
from spac_core.data.shapes.shape_set import Case, Example, ShapeSet, read_points
from spac_core.models.parts import PartsModelConfig
from spac_core.models.shape import ShapeFrame, ShapeModelConfig
from spac_core.models.spac_net import SpacNetConfig


class PartDataConfig(ShapeDataConfig):
    labels: Path | None = None
    """ShapeNetPart's folder, for shapes in another layout. Only those that it also has are used."""
    stretch: float = 0.0
    """Train on shapes stretched at random along each axis, by about this share."""


class PartSet:
    def __init__(self, config: PartDataConfig, model: PartsModelConfig, root: Path, split: str) -> None:
        if config.layout != "shapenetpart" and config.labels is None:
            raise ValueError(f"the {config.layout} layout has no parts: give ShapeNetPart's folder as data.labels=DIR")
        self.frame, self.input_points = model.frame or ShapeFrame(), model.shape.input_points
        # Of a model's config, ShapeSet reads only these two.
        sizes = SpacNetConfig.model_construct(input_points=self.input_points)
        plain = ShapeModelConfig.model_construct(shape=sizes, frame=self.frame)
        self.shapes = ShapeSet(config.model_copy(update={"categories": (model.category,)}), plain, root, split)

        folder, names = config.labels or root, (Path(entry.name) for entry in self.shapes.entries)
        twins = {index: folder / name.parent / "points" / f"{name.name}.pts" for index, name in enumerate(names)}
        twins = {index: path for index, path in twins.items() if path.is_file()}
        if not twins:
            raise ValueError(f"no {model.category} of the {split} split is in {folder}, in ShapeNetPart's layout")
        files = [path.parents[1] / "points_label" / f"{path.stem}.seg" for path in twins.values()]
        require_files(files)
        labelled = zip(
            files, pack(list(twins.values()), read_points, "whole"), list(read_all(files, _read_labels)), strict=True
        )
        self.parts: dict[int, np.ndarray] = {}
        """By a shape's index in `shapes`, the (N,) parts of its points."""
        for index, (file, points, parts) in zip(twins, labelled, strict=True):
            count = len(PARTS[model.category])
            if len(parts) != len(points) or not np.isin(parts, np.arange(1, count + 1)).all():
                raise ValueError(f"{file} must give each of the {len(points):,} points a label from 1 to {count}")
            self.parts[index] = transfer_parts(self.shapes.shapes[index], points, (parts - 1).astype(np.uint8))

    def cases(self) -> list[Case]:
        return [case for shape in self.parts for case in self.shapes.cases(shape)]

    def with_parts(self, shape: int, example: Example) -> Example:
        """One of the shape's examples, and the `parts` (T,) of its complete points."""
        return example | {"parts": np.resize(self.parts[shape], len(example["complete"]))}


def transfer_parts(shape: np.ndarray, twin: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """(N,) for a shape's (N, 3) points the parts of the nearest of its twin's, once their bounding boxes agree."""
    normalise = ShapeFrame(scale="box").normalise
    return parts[KDTree(normalise(twin), balanced_tree=False).query(normalise(shape))[1]]


def _read_labels(path: Path) -> np.ndarray:
    return np.array(path.read_text(encoding="utf-8-sig").split(), dtype=np.float32)
