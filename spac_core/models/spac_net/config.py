"""SPAC-Net's sizes."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from spac_core.settings import Settings


class SpacNetConfig(Settings):
    """The defaults are the paper's, for PCN."""

    input_points: PositiveInt = 2048
    interface_points: PositiveInt = 224
    points_per_fold: PositiveInt = 64

    interface: Literal["edges", "occlusion"] = "edges"
    """The edge detector's form: angular gaps, or the points nearest a known occlusion point."""
    delta: float = Field(0.5, ge=-1, le=0.92)
    across_rings: bool = False
    """Whether the edge detector's radius spans a LiDAR's rings."""

    centres: PositiveInt = 512
    neighbours: PositiveInt = 16
    encoder_widths: tuple[int, int, int, int] = (64, 128, 128, 256)
    """Hidden and output width of each of the two set abstractions."""
    transformer_width: PositiveInt = 64
    edge_neighbours: PositiveInt = 8
    edge_widths: tuple[int, ...] = (64, 128, 256)

    global_width: PositiveInt = 1024
    displacement: Literal["pooled", "per_point"] = "pooled"
    """Eq. 4 reshapes one pooled feature; "per_point" also reads each interface point's own."""
    width: PositiveInt = 256
    ssp_stages: NonNegativeInt = 3
    heads: PositiveInt = 8
    mlp_ratio: PositiveInt = 4
    fold_widths: tuple[int, int] = (256, 128)
