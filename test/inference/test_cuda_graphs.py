"""CUDA graphs on a GPU; and what they need of the steps, and the checks that guard them, as far as a CPU can show."""

import numpy as np
import pytest
import torch

from spac_core import Completer
from spac_core.geometry.kernels import dispatch
from spac_core.inference import torch_runner
from spac_core.inference.onnx_runtime.tracing import SHIPPED_STEPS
from spac_core.inference.steps import make_step
from spac_core.inference.torch_runner import TorchRunner

BATCHED_STEPS = [pair for pair in SHIPPED_STEPS if pair[0] != "vote"]


class Frozen:
    """Gives the results of the inputs that it was captured on."""

    def __init__(self, step, device, *inputs):
        self.outputs = TorchRunner(step, "cpu")(*inputs)

    def __call__(self, rows, shared):
        return [output[: len(rows)] for output in self.outputs]


class Uncapturable:
    def __init__(self, *_):
        raise RuntimeError("operation not permitted when stream is capturing")


def assert_same(found, wanted, tolerance=1e-4):
    for a, b in zip(found, wanted, strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        assert a.dtype.kind != "f" or np.median(np.abs(a - b)) < tolerance


@pytest.mark.parametrize("graph", [Frozen, Uncapturable])
@pytest.mark.parametrize("name", ["glance", "locate", "generate"])
def test_a_graph_that_fails_its_check_never_serves(graph, name, monkeypatch):
    monkeypatch.setattr(torch_runner, "CudaGraph", graph)
    step = make_step(name, "lidar")
    runner, inputs = TorchRunner(step, "cpu"), step.example(1)
    wanted, runner.use_graphs = runner(*inputs), True
    with pytest.warns(RuntimeWarning, match="without CUDA graphs"):
        assert_same(runner(*inputs), wanted)
    assert not runner.use_graphs


def test_running_out_of_memory_splits_the_batch(monkeypatch):
    step = make_step("locate", "lidar")
    runner, inputs, whole = TorchRunner(step, "cpu"), step.example(7), step.forward
    wanted = runner(*inputs)

    def within_memory(rows, shared):
        if len(rows) > 2:
            raise torch.cuda.OutOfMemoryError
        return whole(rows, shared)

    monkeypatch.setattr(step, "forward", within_memory)
    assert_same(runner(*inputs), wanted)


@pytest.mark.parametrize(("name", "weights"), BATCHED_STEPS)
def test_no_value_is_read_and_no_tensor_is_left_on_the_host(name, weights, monkeypatch):
    """Tensors on the meta device have no values, and refuse to mix with the CPU's."""
    monkeypatch.setattr(
        dispatch, "run", lambda _, cloud, *rest, shape, dtype: cloud.new_empty(len(cloud), *shape, dtype=dtype)
    )
    step = make_step(name, weights).to("meta")
    with torch.inference_mode():
        outputs = step(*(torch.from_numpy(array).to("meta") for array in step.example(8)))
    assert {(len(output), output.device.type) for output in outputs} == {(8, "meta")}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize(("name", "weights"), SHIPPED_STEPS)
def test_cuda_gives_what_the_cpu_gives(name, weights):
    cpu, gpu = (TorchRunner(make_step(name, weights), device) for device in ("cpu", "cuda"))
    for size in (1, 5, 3):
        inputs = make_step(name, weights).example(size)
        assert_same(gpu(*inputs), cpu(*inputs), 1e-3)
    assert gpu.use_graphs == (name != "vote")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_graphs_outlast_a_warm_up_for_other_than_the_default_points(monkeypatch):
    completer, crop = Completer.load(device="cuda", min_confidence=0), np.random.default_rng(0).random((300, 3)) + 5
    completer.warm_up(4096)
    monkeypatch.setattr(torch_runner, "CudaGraph", None)
    assert len(completer.complete([crop] * 20, points=4096)) == 20
