"""SPoVT for one category of object, in LiDAR crops or in a data set's own frame."""

from typing import Literal

import torch
from pydantic import field_validator
from torch import Tensor, nn
from torch.nn.functional import normalize

from spac_core.common.labels import VEHICLES
from spac_core.common.parts import PARTS
from spac_core.common.settings import Settings
from spac_core.geometry.poses import into_pose
from spac_core.models.generator import Shapes, kept_in_box
from spac_core.models.pose import CanonicalBatch
from spac_core.models.shape import ShapeFrame
from spac_core.models.spovt import Code, Spovt, SpovtConfig


class PartsModelConfig(Settings):
    kind: Literal["parts"] = "parts"
    category: str = "car"
    shape: SpovtConfig = SpovtConfig()
    frame: ShapeFrame | None = None
    """How its data set's shapes lie. None for a model of LiDAR crops, to which every box is the same cube."""

    @field_validator("category")
    @classmethod
    def _has_parts(cls, category: str) -> str:
        if category not in PARTS:
            raise ValueError(f"choose one of {', '.join(PARTS)}")
        return category


class PartsModel(nn.Module):
    def __init__(self, config: PartsModelConfig) -> None:
        super().__init__()
        self.config, self.input_points, self.part_names = config, config.shape.input_points, PARTS[config.category]
        cars = VEHICLES if config.frame is None else VEHICLES[:1]
        self.completes: tuple[str, ...] = cars if config.category == "car" else ()
        self.shape = Spovt(config.shape, len(self.part_names), context_width=0 if config.frame else 6)
        self.points_per_sample = self.shape.points_per_pass

    def generate(
        self, crops: CanonicalBatch, pose: Tensor, classes: Tensor, quality: Tensor, samples: Tensor
    ) -> Shapes:
        code = self.encode(crops, pose)
        cloud = self.shape.decode(code, samples[:, 2].long())
        parts = torch.cat([code.parts.reshape(-1, self.input_points), cloud.parts], dim=1)
        return Shapes(
            self.in_box(cloud.points, pose[:, 3:6]) / pose[:, None, 3:6], cloud.certainty.sigmoid(), parts[:, :0], parts
        )

    def encode(self, crops: CanonicalBatch, pose: Tensor) -> Code:
        """Encode canonical crops in their (B, 7) poses."""
        local = into_pose(crops.points[:, : self.input_points], pose)
        return self.shape.encode(local / self.unit(pose[:, 3:6]), self.context(crops.sensor, pose))

    def unit(self, size: Tensor) -> Tensor:
        """(B, 1, 3) the metres in the network's unit along each axis of boxes of (B, 3) sizes."""
        return (size if self.config.frame is None else size.norm(dim=1, keepdim=True).expand(-1, 3))[:, None] / 2

    def context(self, sensor: Tensor, pose: Tensor) -> Tensor:
        """(B, C) what the cube hides: the box's size, and the side that the (B, 3) sensor saw."""
        if self.config.frame:
            return pose[:, :0]
        return torch.cat([2 * (pose[:, 3:6] / 2).log(), normalize(into_pose(sensor[:, None], pose)[:, 0], dim=1)], 1)

    def from_data_set(self, points: Tensor) -> Tensor:
        """(..., 3) points of the data set that it learns from, in the network's frame."""
        frame = self.config.frame or ShapeFrame()
        sources = abs(frame.axes).argmax(axis=0)
        columns = [float(frame.axes[source, axis]) * points[..., source] for axis, source in enumerate(sources)]
        return torch.stack(columns, dim=-1) * (2 if frame.scale == "box" else 1)

    def in_box(self, points: Tensor, size: Tensor) -> Tensor:
        """The network's (B, M, 3) points in metres, in the frames of boxes of (B, 3) sizes."""
        return (points if self.config.frame else kept_in_box(points)) * self.unit(size)
