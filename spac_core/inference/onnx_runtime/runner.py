"""Running a program: its graphs in ONNX Runtime, and the kernels between them in numba."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnxruntime

from spac_core.geometry.kernels import cpu
from spac_core.inference.onnx_runtime.programs import Program
from spac_core.models.weights_file import StoredWeights

Stage = Callable[[list[np.ndarray]], list[np.ndarray]]


class OnnxRunner:
    def __init__(self, program: Program, weights: StoredWeights, prefix: str, threads: int) -> None:
        """`prefix` comes before the names of the step's network. Raises ValueError if the weights do not fit."""
        self._plan, self.about, graphs = program.plan, program.plan["about"], iter(program.graphs)
        self._stages: list[Stage] = [
            partial(_run_kernel, stage) if "kernel" in stage else _Graph(stage, next(graphs), weights, prefix, threads)
            for stage in self._plan["stages"]
        ]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        values = dict(zip(self._plan["inputs"], inputs, strict=True))
        for stage, run in zip(self._plan["stages"], self._stages, strict=True):
            values.update(zip(stage["outputs"], run([values[name] for name in stage["inputs"]]), strict=True))
        return [values[name] for name in self._plan["outputs"]]


def open_session(graph: bytes, threads: int, weights: dict[str, np.ndarray] | None = None) -> Any:
    """An ONNX Runtime session on the CPU, whose threads sleep while they wait."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Each session would keep its own peak, and a plan for every size of sweep. malloc shares its blocks among them.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in (weights or {}).values()]
    if weights:
        options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class _Graph:
    def __init__(self, stage: dict[str, Any], graph: bytes, weights: StoredWeights, prefix: str, threads: int) -> None:
        self._inputs, self._outputs = stage["inputs"], stage["outputs"]
        self._weights = {}  # kept, since the session may go on reading them
        for name, shape in stage["weights"].items():
            stored = prefix + name.removeprefix("network.")
            if (values := weights.tensors.get(stored)) is None or list(values.shape) != shape:
                raise weights.mismatch(f"{stored} should be of shape {shape}")
            self._weights[name] = values.astype(np.float32)
        self._session = open_session(graph, threads, self._weights)

    def __call__(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        return self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))


def _run_kernel(stage: dict[str, Any], inputs: list[np.ndarray]) -> list[np.ndarray]:
    output = np.empty((len(inputs[0]), *stage["shape"]), stage["dtype"])
    getattr(cpu, stage["kernel"])(*inputs, output)
    return [output]
