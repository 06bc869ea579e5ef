"""Data sets of whole shapes and partial clouds of them: PCN, ShapeNet-55/34, ShapeNetPart, and a user's own folder."""

from spac_core.data.shapes.config import ShapeDataConfig
from spac_core.data.shapes.partial import Batch, observe
from spac_core.data.shapes.shape_set import Case, ShapeSet, collate

__all__ = ["Batch", "Case", "ShapeDataConfig", "ShapeSet", "collate", "observe"]
