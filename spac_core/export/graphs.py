"""What goes into an exported graph, and inputs to try it on."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from spac_core.common.labels import ROAD_USERS
from spac_core.common.limits import DEFAULT_MIN_CONFIDENCE, DEFAULT_POINTS
from spac_core.geometry.boxes import Box
from spac_core.geometry.canonical import CanonicalCrop
from spac_core.geometry.sampling import farthest_points, take
from spac_core.inference.loading import crop_networks
from spac_core.inference.networks import Networks
from spac_core.inference.prior import Prior, prior_row
from spac_core.models.proposals import ProposalNet
from spac_core.models.shape import ShapeModel
from spac_core.models.weights import Model, load_weights

Tensors = dict[str, Tensor]


class CropGraph(nn.Module):
    """From canonical LiDAR crops to objects: the pose stage, the edge detector and the shape network."""

    def __init__(self, model: Model, points: int | None) -> None:
        super().__init__()
        self.pose, self.generator = crop_networks(model, torch.device("cpu"))
        self.networks, self.points = Networks(self.pose, self.generator, torch.device("cpu")), points or DEFAULT_POINTS
        row = prior_row(Prior(), self._canonical(np.random.default_rng(0)), DEFAULT_MIN_CONFIDENCE)
        self.no_prior = torch.tensor(row, dtype=torch.float32)
        self.about = {"frame": "the canonical frame, in metres", "labels": " ".join(ROAD_USERS)}

    def forward(self, points: Tensor, distinct: Tensor, sensor: Tensor) -> Tensors:
        rows = torch.cat([points.flatten(1), distinct[:, None], sensor, self.no_prior.expand(len(points), -1)], dim=1)
        _, objects = self.networks(rows, self.points, fixed=True)
        assert objects is not None
        names = ("label", "confidence", "pose", "point_confidence", "interface", "parts")
        fields = {name: getattr(objects, name) for name in names}
        present = {name: values for name, values in fields.items() if values is not None and values.numel()}
        return {"recognised": objects.rows >= 0, "generated": objects.points} | present

    def example(self, batch: int, rng: np.random.Generator) -> Tensors:
        crops = [self._canonical(rng) for _ in range(batch)]
        columns = {
            name: np.array([getattr(canonical, name) for canonical in crops])
            for name in ("points", "distinct", "sensor")
        }
        return {name: torch.tensor(values, dtype=torch.float32) for name, values in columns.items()}

    def _canonical(self, rng: np.random.Generator) -> CanonicalCrop:
        box = Box.from_yaw((12, 5, -1), (4.4, 1.8, 1.5), rng.uniform(-3, 3))
        crop = box.from_local(_corner_of_cube(int(rng.integers(100, 1000)), rng) * box.size)
        return CanonicalCrop.of(crop, np.zeros(3), np.eye(3), self.networks.input_points)


class ShapeGraph(nn.Module):
    """From partial clouds in a data set's frame to their missing points: the interface and SPAC-Net."""

    def __init__(self, model: ShapeModel, points: int | None) -> None:
        super().__init__()
        self.model, self.points = model, points
        self.about = {"frame": str(model.config.frame)}

    def forward(self, points: Tensor, occlusion: Tensor | None = None) -> Tensors:
        prediction, interface = self.model(points, occlusion, self.points)
        return {"generated": prediction.generated, "coarse": prediction.coarse, "interface": interface}

    def example(self, batch: int, rng: np.random.Generator) -> Tensors:
        count = self.model.input_points
        clouds = torch.tensor(np.array([0.6 * _corner_of_cube(count, rng) for _ in range(batch)]), dtype=torch.float32)
        inputs = {"points": take(clouds, farthest_points(clouds, count))}
        known = self.model.config.shape.interface == "occlusion"
        return inputs | ({"occlusion": torch.ones(batch, 3)} if known else {})


def load_graph(weights: str | Path, points: int | None) -> CropGraph | ShapeGraph:
    model = load_weights(weights)
    if isinstance(model, ProposalNet):
        raise ValueError(f"{weights} is a proposal network, which cannot be exported: its sizes depend on the sweep")
    return (ShapeGraph(model, points) if isinstance(model, ShapeModel) else CropGraph(model, points)).eval()


def _corner_of_cube(count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 3) noisy points on three faces of the centred unit cube."""
    points = rng.uniform(-0.5, 0.5, (count, 3))
    points[np.arange(count), rng.integers(3, size=count)] = rng.normal(-0.5, 0.005, count)
    return points
