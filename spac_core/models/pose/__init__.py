"""Class, centre, heading and size, from a crop's points alone."""

from spac_core.models.pose.loss import aligned_iou, pose_loss
from spac_core.models.pose.network import Estimate, PoseConfig, PoseNet, Views

__all__ = ["Estimate", "PoseConfig", "PoseNet", "Views", "aligned_iou", "pose_loss"]
