"""From a weights file to something that runs."""

from pathlib import Path

import numpy as np
import torch

from spac_core.inference.batching import Inference
from spac_core.inference.device import choose_device
from spac_core.models.lidar import LidarModel
from spac_core.models.weights import load_weights


def load_inference(weights: str | Path, device: str | torch.device | None) -> Inference:
    """A model that has no pose stage of its own borrows the shipped one."""
    place = choose_device(device)
    _keep_freed_memory()
    model = load_weights(weights).to(place)
    lidar = model if isinstance(model, LidarModel) else load_weights("lidar").to(place)
    assert isinstance(lidar, LidarModel)
    return Inference(lidar.pose, model, place)


def _keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones instead of faulting in new pages for each."""
    np.empty(30 << 20, np.uint8)
