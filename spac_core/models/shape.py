"""The paper's model: SPAC-Net alone, for objects in a data set's own frame and scale."""

from typing import Literal

import numpy as np
from pydantic import model_validator
from torch import Tensor, nn
from torch.nn.functional import normalize

from spac_core.geometry.boxes import Box
from spac_core.models.spac_net import Prediction, SpacNet, SpacNetConfig
from spac_core.settings import Settings

Axis = Literal["+x", "-x", "+y", "-y", "+z", "-z"]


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

    def unit(self, box: Box) -> float:
        """Metres in one of the model's units. A box does not give a shape's sphere, so the box's own stands in."""
        return float(np.linalg.norm(box.size)) / (1 if self.scale == "box" else 2)


class ShapeModelConfig(Settings):
    kind: Literal["shape"] = "shape"
    shape: SpacNetConfig = SpacNetConfig()
    frame: ShapeFrame = ShapeFrame()
    knows_vehicles: bool = False
    """Whether it learns cars, so that a vehicle which the shipped pose stage finds may be given to it."""


class ShapeModel(nn.Module):
    def __init__(self, config: ShapeModelConfig) -> None:
        super().__init__()
        self.config = config
        self.shape = SpacNet(config.shape)

    def forward(
        self, partial: Tensor, occlusion: Tensor | None = None, points: int | None = None
    ) -> tuple[Prediction, Tensor]:
        """Complete (B, N, 3) clouds in the model's frame, in farthest-first order, cut about (B, 3) `occlusion` points.

        Returns the prediction, and the interface's (B, N_T) indices into the clouds.
        """
        if occlusion is None:
            # The whole shape is centred, so what is missing lies opposite what is seen.
            occlusion = -normalize(partial.mean(dim=1), dim=1)
        interface = self.shape.find_interface(partial, occlusion)
        return self.shape(partial, interface, points, spread=True), interface
