"""SPAC-Net's stages, made for LiDAR crops and a small budget: the interface grows into quadratic patches."""

from spac_core.models.patch_net.network import PatchNet, PatchNetConfig

__all__ = ["PatchNet", "PatchNetConfig"]
