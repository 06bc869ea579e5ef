"""The model for raw LiDAR crops: a pose stage in front of SPAC-Net."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from spac_core.geometry.poses import into_pose, out_of_pose
from spac_core.labels import ROAD_USERS
from spac_core.models.pose import PoseConfig, PoseNet, Views
from spac_core.models.spac_net import Prediction, SpacNet, SpacNetConfig
from spac_core.settings import Settings

ON_SURFACE = 0.1
"""A generated point's confidence is the chance that it lies within this many metres of the true surface."""


class LidarModelConfig(Settings):
    kind: Literal["lidar"] = "lidar"
    pose: PoseConfig
    shape: SpacNetConfig


class LidarModel(nn.Module):
    def __init__(self, config: LidarModelConfig) -> None:
        super().__init__()
        self.config = config
        self.pose = PoseNet(config.pose)
        self.shape = SpacNet(config.shape, context_width=len(ROAD_USERS) + 7)

    def generate(
        self, views: Views, pose: Tensor, classes: Tensor, quality: Tensor, points: int | None = None
    ) -> tuple[Prediction, Tensor]:
        """Complete views in their (B, 7) poses, given (B, len(LABELS)) class logits and the poses' (B,) expected IoU.

        Returns the prediction, in metres in the view frame, and the interface's (B, N_T) indices into the views.
        """
        local, half = into_pose(views.points, pose), pose[:, None, 3:6] / 2
        interface = self.shape.find_interface(local)
        sensor = normalize(into_pose(views.sensor[:, None], pose)[:, 0], dim=1)
        kinds = classes[:, : len(ROAD_USERS)].softmax(dim=1)
        context = torch.cat([kinds, half[:, 0].log(), sensor, 4 * quality[:, None] - 3], dim=1)
        # Every box becomes the same cube, so that one shape serves many sizes.
        coarse, generated, certainty = self.shape(local / half, interface, points, context, spread=True)
        return Prediction(out_of_pose(coarse * half, pose), out_of_pose(generated * half, pose), certainty), interface
