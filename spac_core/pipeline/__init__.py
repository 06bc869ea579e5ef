"""What the node and replay both do to a frame: cut each cloud into crops, complete them together, and answer."""

from spac_core.pipeline.answer import Answer, SceneObject
from spac_core.pipeline.cut import Crop, Moment, Scan, cut_crops, cut_sweep
from spac_core.pipeline.run import BATCH, Pipeline, complete_frame

__all__ = [
    "BATCH",
    "Answer",
    "Crop",
    "Moment",
    "Pipeline",
    "Scan",
    "SceneObject",
    "complete_frame",
    "cut_crops",
    "cut_sweep",
]
