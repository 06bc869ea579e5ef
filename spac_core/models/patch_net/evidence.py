"""What was seen around any place, as the moments of the observed points under a Gaussian window.

That takes two matrix products and no neighbour search, and it is differentiable in the place.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from spac_core.geometry.poses import exact_product

WINDOW = 0.03
"""The window's standard deviation, as a share of the box's diagonal."""
MOMENTS = 10
# Smaller weights would be denormal numbers, which are slow on some CPUs.
_LEAST_LOG_WEIGHT = -50.0


class Seen(NamedTuple):
    """N observed points, in units of the window."""

    keys: Tensor
    """(B, 5, N) whose product with a place's terms is the logarithm of each point's weight."""
    values: Tensor
    """(B, N, 9) each point and its coordinates' products."""


class Moments(NamedTuple):
    shift: Tensor
    """(B, Q, 3) from each place to the mean of the points around it, in units of the window."""
    features: Tensor
    """(B, Q, MOMENTS) that shift, its length and the points' covariance, all bounded."""


class Window(nn.Module):
    firsts: Tensor
    seconds: Tensor
    mirror: Tensor

    def __init__(self) -> None:
        super().__init__()
        # Choosing columns by a product is quicker than by indices in ONNX Runtime.
        for name, columns in (("firsts", [0, 1, 2, 0, 1, 2]), ("seconds", [0, 1, 2, 1, 2, 0])):
            self.register_buffer(name, torch.eye(3)[:, columns], persistent=False)
        self.register_buffer("mirror", torch.tensor([1.0, -1.0, 1.0]).diag(), persistent=False)

    def seen(self, points: Tensor) -> Seen:
        squares = -0.5 * (points * points).sum(dim=2, keepdim=True)
        keys = torch.cat([points, squares, 0 * squares - 0.5], dim=2)
        return Seen(keys.transpose(1, 2), torch.cat([points, self._products(points)], dim=2))

    def forward(self, places: Tensor, seen: Seen) -> Moments:
        """At (B, Q, 3) places, in units of the window."""
        squares = (places * places).sum(dim=2, keepdim=True)
        logits = exact_product(torch.cat([places, 0 * squares + 1, squares], dim=2), seen.keys)
        weights = logits.clamp(min=_LEAST_LOG_WEIGHT).softmax(dim=2)
        mean, products = exact_product(weights, seen.values).split([3, 6], dim=2)
        shift = mean - places
        distance = 0.25 * (shift * shift).sum(dim=2, keepdim=True)
        return Moments(shift, torch.cat([shift, distance, products - self._products(mean)], dim=2).tanh())

    def mirrored(self, places: Tensor, seen: Seen) -> Moments:
        """Of the points' mirror image from left to right. The features are left mirrored."""
        shift, features = self(exact_product(places, self.mirror), seen)
        return Moments(exact_product(shift, self.mirror), features)

    def _products(self, points: Tensor) -> Tensor:
        return exact_product(points, self.firsts) * exact_product(points, self.seconds)
