"""What the completer needs of a model that makes whole shapes."""

from typing import NamedTuple, Protocol

from torch import Tensor

from spac_core.models.pose import CanonicalBatch

_BEYOND_BOX = 0.01
"""As a share of half its size."""


class Shapes(NamedTuple):
    points: Tensor
    """(B, M, 3) generated, in each box's own frame and as shares of its size."""
    confidence: Tensor
    """(B, M) 0 to 1."""
    interface: Tensor
    """(B, N_T) indices into the canonical crops, of the points that the edge detector chose."""
    parts: Tensor | None = None
    """(B, K + M) the part of each of the canonical crop's points and then of each generated one."""


class ShapeGenerator(Protocol):
    input_points: int
    completes: tuple[str, ...]
    """The labels that it may be given without a box. With none, it needs a box."""
    points_per_sample: int

    def generate(
        self, crops: CanonicalBatch, pose: Tensor, classes: Tensor, quality: Tensor, samples: Tensor
    ) -> Shapes:
        """Complete crops in their (B, 7) poses, given (B, len(LABELS)) class logits and the (B,) expected IoU.

        Each of the (G, 3) `samples`, which are rows of a `patch_grid`, gives `points_per_sample` points. This is traced
        for ONNX and captured in CUDA graphs, so it must not read a tensor's values, B or G on the host.
        """


def kept_in_box(points: Tensor) -> Tensor:
    """Points in a box's cube from -1 to 1, clamped to it: a stray would swell the object for whoever fits it a box."""
    return points.clamp(-1 - _BEYOND_BOX, 1 + _BEYOND_BOX)
