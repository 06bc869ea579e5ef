"""Running a kernel on tensors, wherever they are."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from spac_core.geometry.kernels import cpu, plain

TRACED_DOMAIN = "spac"
# Below this many point pairs, starting a thread costs more than it saves.
_PAIRS_WORTH_A_THREAD = 4_000_000
_plain = ContextVar("plain", default=False)


def run(name: str, *clouds: Tensor, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """Run a kernel on (B, ...) float inputs, and return its (B, *shape) output on their device."""
    device = clouds[0].device
    inputs = [cloud.detach().float().contiguous() for cloud in clouds]
    if is_tracing():
        return _Traced.apply(name, tuple(map(int, shape)), dtype, *inputs)
    size = (len(inputs[0]), *shape)
    if 0 in size:
        return torch.empty(size, dtype=dtype, device=device)
    if _plain.get():
        return getattr(plain, name)(*inputs, shape)
    if stay_on(device):
        from spac_core.geometry.kernels import cuda

        if name == "nearest" or max(cloud.shape[1] for cloud in inputs) <= cuda.MAX_POINTS:
            output = torch.empty(size, dtype=dtype, device=device)
            with torch.cuda.device(device):
                getattr(cuda, name)(*inputs, output)
            return output
    output = torch.empty(size, dtype=dtype)
    _run_on_cpu(name, *(cloud.cpu() for cloud in inputs), output)
    return output.to(device)


def is_tracing() -> bool:
    return torch.jit.is_tracing()  # type: ignore[attr-defined]


class _Traced(torch.autograd.Function):
    """A kernel as one node of a traced graph, at which the graph is later cut."""

    @staticmethod
    def forward(_: Any, name: str, shape: tuple[int, ...], dtype: torch.dtype, *clouds: Tensor) -> Tensor:
        output = torch.empty((int(clouds[0].shape[0]), *shape), dtype=dtype)
        getattr(cpu, name)(*(tensor.numpy() for tensor in (*clouds, output)))
        return output

    @staticmethod
    def symbolic(graph: Any, name: str, shape: tuple[int, ...], dtype: torch.dtype, *clouds: Any) -> Any:
        node = graph.op(f"{TRACED_DOMAIN}::{name}", *clouds, shape_i=shape, dtype_s=str(dtype).removeprefix("torch."))
        return node.setType(clouds[0].type().with_dtype(dtype).with_sizes([None, *shape]))


@contextmanager
def plain_tensors() -> Iterator[None]:
    """Within the block, kernels are plain tensor operations."""
    token = _plain.set(True)
    try:
        yield
    finally:
        _plain.reset(token)


def stay_on(device: torch.device) -> bool:
    """Whether the kernels run on this GPU. Otherwise their inputs visit the CPU."""
    return device.type == "cuda" and _triton_works(device)


def _run_on_cpu(name: str, *tensors: Tensor) -> None:
    # Plain threads, since numba's own pools ignore torch's thread count and do not survive a fork.
    kernel, arrays = getattr(cpu, name), [tensor.numpy() for tensor in tensors]
    batch = len(arrays[0])
    pairs = batch * arrays[0].shape[1] * arrays[-1].shape[1]
    threads = min(torch.get_num_threads(), batch, 1 + pairs // _PAIRS_WORTH_A_THREAD)
    if threads == 1:
        kernel(*arrays)
        return
    shares = [slice(batch * i // threads, batch * (i + 1) // threads) for i in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda share: kernel(*(array[share] for array in arrays)), shares))


@cache
def _triton_works(device: torch.device) -> bool:
    """Triton builds its launchers with a C compiler and Python's headers, which many robots lack, so try it once."""
    if find_spec("triton") is None:
        return False
    try:
        _try_kernel(device)
    except Exception as error:  # noqa: BLE001  (a compiler, an import or the driver may fail, each in its own way)
        warnings.warn(f"the kernels run on the CPU, since Triton failed: {error!r}", RuntimeWarning, stacklevel=1)
        return False
    return True


def _try_kernel(device: torch.device) -> None:
    from spac_core.geometry.kernels import cuda

    cloud = torch.zeros(1, 16, 3, device=device)
    with torch.cuda.device(device):
        cuda.nearest(cloud, cloud, torch.empty(1, 16, dtype=torch.int64, device=device))
