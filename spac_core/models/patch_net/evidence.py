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
    to_keys: Tensor
    key_constants: Tensor
    to_terms: Tensor
    term_constants: Tensor
    to_distance: Tensor

    def __init__(self) -> None:
        super().__init__()
        # In ONNX Runtime a product chooses and sums a few columns faster than indices or a reduction do.
        x, y, z, fourth, fifth = torch.eye(5)
        constants = {
            "firsts": torch.eye(3)[:, [0, 1, 2, 0, 1, 2]],
            "seconds": torch.eye(3)[:, [0, 1, 2, 1, 2, 0]],
            "mirror": torch.tensor([1.0, -1.0, 1.0]).diag(),
            "to_distance": torch.full((3, 1), 0.25),
            # A point's key (p, -|p|²/2, -1/2) times a place's terms (q, 1, |q|²) is -|p - q|²/2.
            "to_keys": torch.stack([x, y, z, *[-fourth / 2] * 3, *[0 * x] * 3]),
            "key_constants": -fifth / 2,
            "to_terms": torch.stack([x, y, z, *[fifth] * 3]),
            "term_constants": fourth,
        }
        for name, values in constants.items():
            self.register_buffer(name, values.clone(), persistent=False)

    def seen(self, points: Tensor) -> Seen:
        values = torch.cat([points, self._products(points)], dim=2)
        return Seen((exact_product(values, self.to_keys) + self.key_constants).transpose(1, 2), values)

    def forward(self, places: Tensor, seen: Seen) -> Moments:
        """At (B, Q, 3) places, in units of the window."""
        terms = exact_product(torch.cat([places, places * places], dim=2), self.to_terms) + self.term_constants
        logits = exact_product(terms, seen.keys)
        weights = logits.clamp(min=_LEAST_LOG_WEIGHT).softmax(dim=2)
        mean, products = exact_product(weights, seen.values).split([3, 6], dim=2)
        shift = mean - places
        distance = exact_product(shift * shift, self.to_distance)
        return Moments(shift, torch.cat([shift, distance, products - self._products(mean)], dim=2).tanh())

    def mirrored(self, places: Tensor, seen: Seen) -> Moments:
        """Of the points' mirror image from left to right. The features are left mirrored."""
        shift, features = self(exact_product(places, self.mirror), seen)
        return Moments(exact_product(shift, self.mirror), features)

    def _products(self, points: Tensor) -> Tensor:
        return exact_product(points, self.firsts) * exact_product(points, self.seconds)
