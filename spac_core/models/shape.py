"""The paper's model: SPAC-Net alone, for objects in a data set's own frame and scale."""

from typing import Literal

import numpy as np
import torch
from pydantic import PositiveFloat, model_validator
from torch import Tensor, nn
from torch.nn.functional import normalize

from spac_core.common.settings import Settings
from spac_core.geometry.poses import exact_product, into_pose
from spac_core.models.generator import Shapes
from spac_core.models.pose import CanonicalBatch
from spac_core.models.spac_net import Prediction, SpacNet, SpacNetConfig

Axis = Literal["+x", "-x", "+y", "-y", "+z", "-z"]

_NO_OPINION = 0.5
"""The confidence of every generated point: the paper's loss trains none."""


class ShapeFrame(Settings):
    """How a whole shape lies for the model. The defaults are PCN's."""

    scale: Literal["box", "sphere"] = "box"
    """Centred on its bounding box, whose diagonal is 1; or centred on its mean, with a radius of 1."""
    front: Axis = "+x"
    up: Axis = "+y"

    @model_validator(mode="after")
    def _axes_differ(self) -> "ShapeFrame":
        if self.front[1] == self.up[1]:
            raise ValueError("front and up must be different axes")
        return self

    @property
    def axes(self) -> np.ndarray:
        """(3, 3) the object's front, left and top, as columns."""
        front, up = (int(f"{sign}1") * np.eye(3)["xyz".index(name)] for sign, name in map(tuple, (self.front, self.up)))
        return np.column_stack([front, np.cross(up, front), up])

    def normalise(self, shape: np.ndarray) -> np.ndarray:
        """The (N, 3) points of a whole shape, centred and scaled."""
        centre = (shape.min(axis=0) + shape.max(axis=0)) / 2 if self.scale == "box" else shape.mean(axis=0)
        size = np.linalg.norm(np.ptp(shape, axis=0) if self.scale == "box" else shape - centre, axis=-1).max()
        if not size > 0:
            raise ValueError("all its points are the same")
        return (shape - centre) / size


class TypicalBox(Settings):
    """The bounding box of a typical training shape, in the model's frame. An object's own box is mapped onto it."""

    centre: tuple[float, float, float] = (0, 0, 0)
    diagonal: PositiveFloat


class ShapeModelConfig(Settings):
    kind: Literal["shape"] = "shape"
    shape: SpacNetConfig = SpacNetConfig()
    frame: ShapeFrame = ShapeFrame()
    knows_vehicles: bool | None = None
    """Whether a vehicle that the shipped pose stage finds may be given to it. By default, if it learns cars."""
    typical_box: TypicalBox | None = None
    """By default, training measures it."""


class ShapeModel(nn.Module):
    axes: Tensor
    centre: Tensor

    def __init__(self, config: ShapeModelConfig) -> None:
        super().__init__()
        self.config, self.input_points = config, config.shape.input_points
        self.completes: tuple[str, ...] = ("vehicle",) if config.knows_vehicles else ()
        self.shape, self.points_per_sample = SpacNet(config.shape), config.shape.interface_points
        box = config.typical_box or TypicalBox(diagonal=1 if config.frame.scale == "box" else 2)
        self.diagonal = box.diagonal
        for name, values in (("axes", config.frame.axes), ("centre", box.centre)):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)

    def generate(
        self, crops: CanonicalBatch, pose: Tensor, classes: Tensor, quality: Tensor, samples: Tensor
    ) -> Shapes:
        metres = pose[:, None, 3:6].norm(dim=-1, keepdim=True) / self.diagonal
        local = into_pose(crops.points[:, : self.input_points], pose) / metres
        prediction, interface = self(exact_product(local, self.axes.T) + self.centre, places=samples[:, :2])
        local = exact_product(prediction.generated - self.centre, self.axes)
        return Shapes(
            local * metres / pose[:, None, 3:6], torch.full_like(prediction.certainty, _NO_OPINION), interface
        )

    def forward(
        self, partial: Tensor, occlusion: Tensor | None = None, places: Tensor | None = None
    ) -> tuple[Prediction, Tensor]:
        """Complete (B, N, 3) clouds in the model's frame, in farthest-first order, cut about (B, 3) `occlusion` points.

        Returns the prediction, and the interface's (B, N_T) indices into the clouds.
        """
        if occlusion is None:
            # The whole shape is centred, so what is missing lies opposite what is seen.
            occlusion = -normalize(partial.mean(dim=1), dim=1)
        interface = self.shape.find_interface(partial, occlusion)
        return self.shape(partial, interface, places, spread=True), interface
