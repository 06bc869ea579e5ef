"""SPAC-Net: completion by displacing the interface between the seen and the missing part."""

from spac_core.models.spac_net.config import SpacNetConfig
from spac_core.models.spac_net.loss import joint_loss
from spac_core.models.spac_net.network import Prediction, SpacNet

__all__ = ["Prediction", "SpacNet", "SpacNetConfig", "joint_loss"]
