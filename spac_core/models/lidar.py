"""The model for raw LiDAR crops: a pose stage in front of SPAC-Net."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from spac_core.common.settings import Settings
from spac_core.geometry.poses import into_pose, out_of_pose
from spac_core.models.classes import ClassMap
from spac_core.models.generator import Shapes, kept_in_box
from spac_core.models.pose import CanonicalBatch, PoseConfig, PoseNet
from spac_core.models.proposals import ProposalConfig, ProposalNet
from spac_core.models.spac_net import Prediction, SpacNet, SpacNetConfig

ON_SURFACE = 0.1
"""A generated point's confidence is the chance that it lies within this many metres of the true surface."""
# Metres: the widest gap under a shape that is closed, and how far up the shape is stretched.
_MAX_HOVER, _WHEEL_HEIGHT = 0.15, 0.3
# The lowest of fewer points says little about where the shape ends.
_OUTLINE_POINTS = 256


class LidarModelConfig(Settings):
    kind: Literal["lidar"] = "lidar"
    pose: PoseConfig
    shape: SpacNetConfig
    mirror: bool = True
    """Generate half the points, and add their mirror image from left to right."""
    proposals: ProposalConfig | None = None
    """A proposal network of its own, as after adapting to a bag of sweeps. Without one, the shipped one serves."""


class LidarModel(nn.Module):
    def __init__(self, config: LidarModelConfig) -> None:
        super().__init__()
        self.config, self.input_points = config, config.shape.input_points
        self.completes = config.pose.labels[:-1]
        self.pose = PoseNet(config.pose)
        self.shape = SpacNet(config.shape, context_width=len(self.completes) + 7)
        self.classes = ClassMap(config.pose.labels)
        self.proposals = ProposalNet(config.proposals) if config.proposals else None

    def generate(self, crops: CanonicalBatch, pose: Tensor, classes: Tensor, quality: Tensor, points: int) -> Shapes:
        prediction, interface = self.predict(crops, pose, classes, quality, points)
        local = kept_in_box(into_pose(prediction.generated, pose), pose[:, 3:6])
        generated = out_of_pose(_stood_on_floor(local, pose[:, 5]), pose)
        return Shapes(generated, prediction.certainty.sigmoid(), interface)

    def predict(
        self, crops: CanonicalBatch, pose: Tensor, classes: Tensor, quality: Tensor, points: int | None = None
    ) -> tuple[Prediction, Tensor]:
        """Complete crops in their (B, 7) poses, given (B, len(LABELS)) class logits and the poses' (B,) expected IoU.

        Returns the prediction, in metres in the canonical frame, and the interface's (B, N_T) indices into the crops.
        """
        local, half = into_pose(crops.points, pose), pose[:, None, 3:6] / 2
        interface = self.shape.find_interface(local)
        sensor = normalize(into_pose(crops.sensor[:, None], pose)[:, 0], dim=1)
        kinds = classes.index_select(1, self.classes.road_users).softmax(dim=1)
        context = torch.cat([kinds, half[:, 0].log(), sensor, 4 * quality[:, None] - 3], dim=1)
        # Every box becomes the same cube, so that one shape serves many sizes.
        sizes, mirror = self.config.shape, self.config.mirror
        points = sizes.interface_points * sizes.points_per_fold if points is None else points
        wanted = -(-points // 2) if mirror else points
        coarse, generated, certainty = self.shape(local / half, interface, wanted, context, spread=True)
        if mirror:
            coarse, generated = _with_mirror_image(coarse), _with_mirror_image(generated)[:, :points]
            certainty = torch.stack([certainty, certainty], dim=2).flatten(1)[:, :points]
        return Prediction(out_of_pose(coarse * half, pose), out_of_pose(generated * half, pose), certainty), interface


def _stood_on_floor(points: Tensor, height: Tensor) -> Tensor:
    """(B, M, 3) points in the frames of boxes of (B,) heights, with their lowest stretched down to the floor.

    Chamfer's loss rounds off the small patches where tyres and feet meet the ground, so that a shape hovers.
    """
    if points.shape[1] < _OUTLINE_POINTS:
        return points
    x, y, z = points.unbind(dim=2)
    lowest = z.amin(dim=1, keepdim=True)
    gap = (lowest + height[:, None] / 2).clamp(0.0, _MAX_HOVER)
    return torch.stack([x, y, z - gap * (1 - (z - lowest) / _WHEEL_HEIGHT).clamp(min=0)], dim=2)


def _with_mirror_image(points: Tensor) -> Tensor:
    """(B, N, 3) -> (B, 2N, 3), each point followed by its image in the plane y = 0."""
    x, y, z = points.unbind(dim=-1)
    return torch.stack([x, y, z, x, -y, z], dim=-1).flatten(1).unflatten(1, (-1, 3))
