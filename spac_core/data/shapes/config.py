"""Which shapes are used, and how their partial clouds come about."""

from typing import Literal

from pydantic import Field, field_validator, model_validator

from spac_core.common.settings import Settings


class ShapeDataConfig(Settings):
    layout: Literal["pcn", "shapenet55", "shapenet34", "shapenetpart", "folder"]
    categories: tuple[str, ...] = ()
    """Names, such as car; none means all."""
    complete_points: int = Field(ge=16)
    """A larger shape is thinned to this many, and a mesh is sampled with as many."""
    partial: Literal["stored", "cut", "scan"]
    """PCN's own files; ShapeNet-55's cut about a viewpoint; or what a depth camera would see."""
    mirror: bool = False
    """Train on shapes mirrored at random, front to back and left to right."""
    thin: bool = False
    """Train on ever fewer input points, as for KITTI."""
    held_out: float = Field(0.02, gt=0, lt=0.5)
    """The share of the shapes set aside for each split that the layout lacks."""
    test: Literal["test", "val", "train", "unseen", "kitti"] = "test"
    """What `spac evaluate` scores: a split, ShapeNet-34's 21 unseen categories, or KITTI's cars."""

    @field_validator("categories", mode="before")
    @classmethod
    def _listed(cls, names: object) -> object:
        return [name.strip() for name in names.split(",")] if isinstance(names, str) else names

    @model_validator(mode="after")
    def _layout_has_them(self) -> "ShapeDataConfig":
        if self.partial == "stored" and self.layout != "pcn":
            raise ValueError("only the pcn layout has stored partial clouds")
        if self.test == "unseen" and self.layout != "shapenet34":
            raise ValueError("only the shapenet34 layout has unseen categories")
        return self
