"""What the node and replay both do to a frame: cut each cloud into crops, complete them together, and answer."""

from spac_core.pipeline.answer import BATCH, Answer, SceneObject, complete_frame
from spac_core.pipeline.cut import Crop, Scan, cut_crops, cut_sweep

__all__ = ["BATCH", "Answer", "Crop", "Scan", "SceneObject", "complete_frame", "cut_crops", "cut_sweep"]
