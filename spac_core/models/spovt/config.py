"""SPoVT's sizes."""

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from spac_core.common.settings import Settings


class SpovtConfig(Settings):
    """The defaults are the paper's."""

    input_points: PositiveInt = 2048
    subset_points: PositiveInt = 256
    """The input is divided into subsets of this size, which the passes take in turn."""
    pass_points: PositiveInt = 256
    """Generated in one pass."""
    anchor_points: PositiveInt = 256
    """Of a subset, how many go through the refiner beside the generated ones."""
    mirror: bool = False
    """Generate the left half, and add its mirror image."""
    least_share: float = Field(0.015, ge=0, lt=0.25)
    """A part that is given a smaller share is taken to be absent."""

    width: PositiveInt = 512
    latent_width: PositiveInt = 512
    """A narrower latent is repeated across the prototype's channels."""
    heads: PositiveInt = 8
    mlp_ratio: PositiveInt = 4
    encoder_layers: NonNegativeInt = 5
    decoder_layers: NonNegativeInt = 7
    refiner_layers: NonNegativeInt = 4
    """Each of the three has one more layer, whose attention differs."""

    neighbours: PositiveInt = 20
    labeller_widths: tuple[PositiveInt, ...] = Field((64, 64, 64), min_length=1)
    labeller_global_width: PositiveInt = 1024

    @model_validator(mode="after")
    def _sizes_fit(self) -> "SpovtConfig":
        for whole, part in (("input_points", "subset_points"), ("width", "heads"), ("width", "latent_width")):
            if getattr(self, whole) % getattr(self, part):
                raise ValueError(f"{whole} must be a multiple of {part}")
        if max(self.anchor_points, self.neighbours) > self.subset_points:
            raise ValueError("anchor_points and neighbours must not exceed subset_points")
        return self
