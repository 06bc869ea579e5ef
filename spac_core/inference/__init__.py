"""Running the networks over views, in batches, on a device."""

from spac_core.inference.device import choose_device
from spac_core.inference.loading import load_inference
from spac_core.inference.prior import Prior
from spac_core.inference.run import Finding, Inference

__all__ = ["Finding", "Inference", "Prior", "choose_device", "load_inference"]
