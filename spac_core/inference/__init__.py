"""Running the networks: one interface on arrays, over ONNX Runtime for the CPU and torch for CUDA.

Only `steps`, `torch_runner` and `onnx_runtime.tracing` import torch, so that a robot's CPU does without it.
"""

from spac_core.inference.batching import Inference, ObjectEstimate, ObjectShape
from spac_core.inference.device import Device, choose_device
from spac_core.inference.loading import load_inference
from spac_core.inference.prior import Prior
from spac_core.inference.runner import Runner

__all__ = ["Device", "Inference", "ObjectEstimate", "ObjectShape", "Prior", "Runner", "choose_device", "load_inference"]
