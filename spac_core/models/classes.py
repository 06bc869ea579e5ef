"""A network's own classes, which its weights file names, among those of this release."""

from typing import Annotated

import torch
from pydantic import AfterValidator
from torch import Tensor, nn
from torch.nn.functional import pad

from spac_core.common.labels import LABELS, UNKNOWN

_IMPOSSIBLE = -30.0
"""The logit of a class that a network has no output for."""


def _check(names: tuple[str, ...]) -> tuple[str, ...]:
    if foreign := sorted(set(names) - set(LABELS)):
        raise ValueError(f"this release has no class {foreign[0]!r}: upgrade spac_ros")
    if len(set(names)) < max(len(names), 2) or names[-1] != UNKNOWN:
        raise ValueError(f"name each class once, and end with {UNKNOWN}")
    return names


ClassNames = Annotated[tuple[str, ...], AfterValidator(_check)]


class ClassMap(nn.Module):
    """Turns (B, len(names)) logits into (B, len(LABELS))."""

    columns: Tensor
    road_users: Tensor
    """Where the network's own road users are in LABELS."""

    def __init__(self, names: tuple[str, ...]) -> None:
        super().__init__()
        self._same = names == LABELS
        columns = [names.index(label) if label in names else len(names) for label in LABELS]
        self.register_buffer("columns", torch.tensor(columns), persistent=False)
        self.register_buffer("road_users", torch.tensor(list(map(LABELS.index, names[:-1]))), persistent=False)

    def forward(self, logits: Tensor) -> Tensor:
        return logits if self._same else pad(logits, (0, 1), value=_IMPOSSIBLE).index_select(1, self.columns)
