"""From a weights file to something that runs."""

from pathlib import Path

import numpy as np
import torch

from spac_core.inference.batching import Inference
from spac_core.inference.device import choose_device
from spac_core.models.generator import ShapeGenerator
from spac_core.models.lidar import LidarModel
from spac_core.models.pose import PoseNet
from spac_core.models.proposals import ProposalNet
from spac_core.models.weights import Model, load_weights


def load_inference(weights: str | Path, device: str | torch.device | None) -> Inference:
    """The shipped networks stand in for those that the weights lack."""
    place = choose_device(device)
    _keep_freed_memory()
    model = load_weights(weights).to(place)
    return Inference(*crop_networks(model, place), lambda: proposal_network(model).to(place), place)


def crop_networks(model: Model, device: torch.device) -> tuple[PoseNet, ShapeGenerator]:
    """The model's own, or else the shipped ones, on the device."""
    lidar = model if isinstance(model, LidarModel) else load_weights("lidar").to(device)
    assert isinstance(lidar, LidarModel)
    return lidar.pose, lidar if isinstance(model, ProposalNet) else model


def proposal_network(model: Model) -> ProposalNet:
    """The model's own, or else the shipped one."""
    own = model.proposals if isinstance(model, LidarModel) else model
    network = own if isinstance(own, ProposalNet) else load_weights("proposals")
    assert isinstance(network, ProposalNet)
    return network


def _keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones instead of faulting in new pages for each."""
    np.empty(30 << 20, np.uint8)
