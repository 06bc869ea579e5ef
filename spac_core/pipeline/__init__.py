"""What the node, replay and `spac complete` all do to a cloud: locate, cut and complete it, and build the outputs."""

from spac_core.pipeline.processing import BATCH, Pipeline, complete_frame
from spac_core.pipeline.results import ScanResult
from spac_core.pipeline.scans import FrameContext, Scan, cut_crops, cut_sweep

__all__ = ["BATCH", "FrameContext", "Pipeline", "Scan", "ScanResult", "complete_frame", "cut_crops", "cut_sweep"]
