"""Running the networks over views, in batches, on a device."""

from spac_core.inference.batching import Inference, ObjectEstimate
from spac_core.inference.device import choose_device
from spac_core.inference.loading import load_inference
from spac_core.inference.prior import Prior

__all__ = ["Inference", "ObjectEstimate", "Prior", "choose_device", "load_inference"]
