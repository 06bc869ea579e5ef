"""The networks as CUDA graphs: one copy to the GPU, one launch, and one copy back."""

import numpy as np
import torch
from torch import Tensor

from spac_core.inference.networks import Networks, Objects

BATCH_SIZES = (1, 8, 32, 128)
MAX_POINTS = 16_384
"""Beyond this, launching kernels is no longer what takes the time."""
_TOLERANCE = 0.01

Columns = list[np.ndarray | None]
"""The crops' own class logits, and then the fields of `Objects`, on the host."""


class Graph:
    """For batches of up to `size` rows like the (W,) `example`."""

    def __init__(self, networks: Networks, example: np.ndarray, size: int, points: int) -> None:
        self._staged = torch.from_numpy(np.tile(example, (size, 1))).pin_memory()
        self._batch, self._graph = self._staged.to(networks.device), torch.cuda.CUDAGraph()
        networks(self._batch, points, fixed=True)  # kernels cannot be compiled while a graph is captured
        # The stream is named so that it is restored if the capture breaks off.
        with (
            torch.cuda.device(networks.device),
            torch.cuda.stream(torch.cuda.current_stream()),
            torch.cuda.graph(self._graph, capture_error_mode="thread_local"),
        ):
            objects = _flattened(*networks(self._batch, points, fixed=True))
            fields = [field for field in objects if field is not None]
            self._packed = torch.cat([field.flatten().float() for field in fields])
        self._received = torch.empty_like(self._packed, device="cpu", pin_memory=True)
        pieces = iter(self._received.split([field.numel() for field in fields]))
        self._columns = [None if field is None else _like(next(pieces), field) for field in objects]

    def __call__(self, batch: np.ndarray) -> Columns:
        self._staged.numpy()[: len(batch)] = batch
        with torch.cuda.device(self._batch.device):
            self._batch.copy_(self._staged, non_blocking=True)
            self._graph.replay()
            self._received.copy_(self._packed)
        return [None if column is None else column[0][: len(batch)].astype(column[1]) for column in self._columns]


def run_plainly(networks: Networks, batch: np.ndarray, points: int, fixed: bool = False) -> Columns:
    fields = _flattened(*networks(torch.from_numpy(batch).to(networks.device), points, fixed))
    return [None if field is None else field.cpu().numpy() for field in fields]


def _flattened(logits: Tensor, objects: Objects | None) -> list[Tensor | None]:
    return [logits, *(objects or ())]


def check(graph: Graph, networks: Networks, batch: np.ndarray, points: int) -> None:
    """Raises RuntimeError unless the graph gives the plain path's results, on other values than it was captured on."""
    probe = batch.copy()
    probe[:, : 3 * networks.input_points] *= 1.1
    for name, found, wanted in zip(
        ("logits", *Objects._fields), graph(probe), run_plainly(networks, probe, points, True), strict=True
    ):
        # Rounding may break a tie between two points the other way, so indices and a few values may differ.
        if found is None or wanted is None or wanted.dtype.kind != "f" or not wanted.size:
            continue
        if not (difference := np.median(np.abs(found - wanted))) <= _TOLERANCE:
            raise RuntimeError(f"a graph's {name} is {difference:.2g} off the plain path's")


def _like(piece: Tensor, field: Tensor) -> tuple[np.ndarray, type]:
    return piece.view(field.shape).numpy(), np.float32 if field.is_floating_point() else np.int64
