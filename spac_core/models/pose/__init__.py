"""Class, centre, heading and size, from a crop's points alone."""

from spac_core.models.pose.loss import aligned_iou, pose_loss
from spac_core.models.pose.network import CanonicalBatch, Estimate, PoseConfig, PoseNet

__all__ = ["CanonicalBatch", "Estimate", "PoseConfig", "PoseNet", "aligned_iou", "pose_loss"]
