"""What the node and replay both do to a frame: cut each cloud into crops, complete them together, and answer."""

from spac_core.pipeline.processing import BATCH, Pipeline, complete_frame
from spac_core.pipeline.results import ScanResult, SceneObject
from spac_core.pipeline.scans import Crop, FrameContext, Scan, cut_crops, cut_sweep

__all__ = [
    "BATCH",
    "Crop",
    "FrameContext",
    "Pipeline",
    "Scan",
    "ScanResult",
    "SceneObject",
    "complete_frame",
    "cut_crops",
    "cut_sweep",
]
