"""A sparse U-Net over a top-down grid, in which every occupied pillar votes for the object that it is part of."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
from torch import Tensor, nn

from spac_core.common.labels import ORIGINAL_LABELS
from spac_core.common.limits import PILLAR_FEATURES
from spac_core.common.settings import Settings
from spac_core.models.classes import ClassMap, ClassNames
from spac_core.models.layers import mlp
from spac_core.models.proposals.sparse import Block, Down, Level, Up


class ProposalConfig(Settings):
    kind: Literal["proposals"] = "proposals"
    labels: ClassNames = ORIGINAL_LABELS
    """The classes, in the order of the network's outputs."""
    widths: tuple[PositiveInt, ...] = Field((32, 48, 80, 112, 112), min_length=1, max_length=8)
    """One for each grid. The first has cells of 0.2 m, and each next one cells twice as wide."""
    blocks_down: tuple[NonNegativeInt, ...] = (1, 1, 1, 2, 2)
    blocks_up: tuple[NonNegativeInt, ...] = (0, 1, 1, 1, 0)
    head_width: PositiveInt = 48

    @model_validator(mode="after")
    def _one_for_each_grid(self) -> "ProposalConfig":
        if not len(self.widths) == len(self.blocks_down) == len(self.blocks_up):
            raise ValueError("widths, blocks_down and blocks_up must be equally long")
        return self


class Votes(NamedTuple):
    """What each of N pillars says of its object. Metres, in the grid's axes."""

    classes: Tensor
    """(N, len(LABELS)) logits."""
    offset: Tensor
    """(N, 2) from the pillar's middle to the object's."""
    log_size: Tensor
    """(N, 3) of its length, width and height."""
    axis: Tensor
    """(N, 2) the cosine and sine of twice its yaw, which are the same whichever end is the front."""
    log_error: Tensor
    """(N,) of the error to expect in `offset`."""


class ProposalNet(nn.Module):
    def __init__(self, config: ProposalConfig) -> None:
        super().__init__()
        self.config, widths = config, config.widths
        self.classes = ClassMap(config.labels)
        self.embed = mlp(PILLAR_FEATURES, config.head_width, widths[0])
        self.encoder, self.decoder = (
            nn.ModuleList(
                nn.ModuleList(Block(width) for _ in range(count)) for width, count in zip(widths, counts, strict=True)
            )
            for counts in (config.blocks_down, config.blocks_up)
        )
        self.down = nn.ModuleList(Down(fine, coarse) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(Up(coarse, fine) for fine, coarse in pairwise(widths))
        self.head = mlp(widths[0], config.head_width, len(config.labels) + 8)

    def forward(self, features: Tensor, levels: Sequence[Level]) -> Votes:
        """From (N, PILLAR_FEATURES) pillars, and a level for each of the config's widths."""
        outputs = self.head(self._through(self.embed(features), levels, 0)).float()
        classes, offset, log_size, axis, log_error = outputs.split([len(self.config.labels), 2, 3, 2, 1], dim=1)
        return Votes(self.classes(classes), 2 * offset, log_size.clamp(-3, 3.3), axis, log_error[:, 0].clamp(-4, 2))

    def _through(self, values: Tensor, levels: Sequence[Level], depth: int) -> Tensor:
        level = levels[depth]
        for block in self.encoder[depth].children():
            values = block(values, level)
        if depth < len(self.down):
            values = values + self.up[depth](self._through(self.down[depth](values, level), levels, depth + 1), level)
        for block in self.decoder[depth].children():
            values = block(values, level)
        return values
