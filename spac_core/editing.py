"""Blending one object into another: a single part, or the whole."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from spac_core.common.limits import DEFAULT_POINTS, MAX_GENERATED_POINTS, MIN_CROP_POINTS
from spac_core.completion.completer import Completer
from spac_core.geometry.boxes import Box
from spac_core.geometry.sampling import farthest_points, take
from spac_core.inference import choose_device
from spac_core.models.parts import PartsModel
from spac_core.models.pose import CanonicalBatch
from spac_core.models.spovt import Code
from spac_core.models.weights import load_weights

_AROUND_BOX = 0.3
_FARTHEST_NORMALISED = 1.2


@dataclass(frozen=True, eq=False)
class Encoded:
    """One object, ready to blend."""

    code: Code
    box: Box


class Blend(NamedTuple):
    points: np.ndarray
    """(M, 3) all generated, in the source's frame."""
    part: np.ndarray
    """(M,)"""


class Editor:
    def __init__(self, weights: str | Path = "parts", device: str | torch.device | None = None) -> None:
        model, self._device = load_weights(weights), choose_device(device)
        if not isinstance(model, PartsModel):
            raise ValueError(
                f"{weights} does not tell parts apart: use the weights parts, or SPoVT weights of your own"
            )
        self._model, self.part_names = model.to(self._device), model.part_names
        self._completer = None if model.config.frame else Completer.load(weights, self._device)

    @torch.inference_mode()
    def encode(self, crop: ArrayLike, sensor_origin: ArrayLike = (0, 0, 0), up: ArrayLike = (0, 0, 1)) -> Encoded:
        """An (N, 3) LiDAR crop in metres; or, for weights that learnt a data set, a partial cloud as that has them."""
        box, points = self._locate(np.asarray(crop), sensor_origin, up)
        local = self._tensor(box.to_local(points))
        seen = take(local, farthest_points(local, self._model.input_points))
        crops = CanonicalBatch(seen, self._tensor(len(points)), self._tensor(box.to_local(np.asarray(sensor_origin))))
        return Encoded(self._model.encode(crops, self._tensor([0, 0, 0, *box.size, 0])), box)

    @torch.inference_mode()
    def blend(
        self, source: Encoded, target: Encoded, amount: float, part: str | None = None, points: int = DEFAULT_POINTS
    ) -> Blend:
        """The source with one part, or by default all and its size, moved an `amount` from 0 to 1 towards the target's.

        The other parts keep their points, so a part whose share changes also changes the number of points.
        """
        if not 0 <= amount <= 1 or not 0 < points <= MAX_GENERATED_POINTS:
            raise ValueError(f"amount must be from 0 to 1, and points from 1 to {MAX_GENERATED_POINTS:,}")
        edited = self.parts_named(part)
        made, parts = self._mix(source.code, target.code, amount, torch.from_numpy(edited).to(self._device), points)
        if part is not None:
            # Attention ties all parts together, so those that are to stay come from a pass that saw no edit.
            unedited = self._model.shape.sample(source.code, points)
            made, parts = torch.cat([made, unedited.points], dim=1), torch.cat([parts, unedited.parts], dim=1)
        size = source.box.size + (amount * (target.box.size - source.box.size) if part is None else 0)
        local = self._model.in_box(made, self._tensor(size))[0].cpu().numpy()
        labels = parts[0].cpu().numpy().astype(np.uint8)
        kept = edited[labels] == (np.arange(len(labels)) < points)
        grounded = np.array([0, 0, (size[2] - source.box.size[2]) / 2])
        return Blend(source.box.from_local(local[kept] + grounded), labels[kept])

    def parts_named(self, name: str | None) -> np.ndarray:
        """(P,) true for the part of that name, or for all."""
        chosen = np.array([name is None or name.lower() in (known, f"{known}s") for known in self.part_names])
        if not chosen.any():
            raise ValueError(f"these weights have no part {name!r}: choose from {', '.join(self.part_names)}")
        return chosen

    def _mix(
        self, source: Code, target: Code, amount: float, edited: torch.Tensor, points: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Blend the edited parts' prototypes and shares.

        The decoder also looks at an object's input points, so it runs on each object's, with the same noise.
        """
        prototypes = source.prototypes.lerp(target.prototypes, amount)
        shares, others = source.shares.lerp(target.shares, amount) * edited, source.shares * ~edited
        shares += others * (1 - shares.sum(dim=1, keepdim=True)) / others.sum(dim=1, keepdim=True).clamp(min=1e-9)
        near, far = (
            self._model.shape.sample(
                code._replace(prototypes=prototypes.where(edited[:, None], code.prototypes), shares=shares), points
            )
            for code in (source, target)
        )
        return near.points.lerp(far.points, amount), near.parts

    def _locate(self, crop: np.ndarray, sensor_origin: ArrayLike, up: ArrayLike) -> tuple[Box, np.ndarray]:
        """The object's box, and the crop's points in it."""
        if self._completer is not None:
            (found,) = self._completer.complete([crop], sensor_origin, points=0, up=up, warn=False)
            if found.refusal:
                raise ValueError(f"it is no vehicle that can be edited: {found.message}")
            return found.box, found.points[found.box.contains(found.points, _AROUND_BOX)]
        frame = self._model.config.frame
        assert frame is not None
        points = crop[np.isfinite(crop).all(axis=1)]
        if len(points) < MIN_CROP_POINTS or np.linalg.norm(points, axis=1).max() > _FARTHEST_NORMALISED:
            raise ValueError(
                f"these weights need {MIN_CROP_POINTS} points or more, centred and scaled as their data set's"
            )
        return Box(np.zeros(3), np.full(3, (1 if frame.scale == "box" else 2) / 3**0.5), frame.axes), points

    def _tensor(self, values: ArrayLike) -> torch.Tensor:
        """A batch of one."""
        return torch.tensor(np.asarray(values), dtype=torch.float32, device=self._device)[None]
