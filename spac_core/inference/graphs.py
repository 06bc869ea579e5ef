"""The networks as CUDA graphs: one copy to the GPU, one launch, and one copy back."""

import numpy as np
import torch
from torch import Tensor

from spac_core.inference.networks import Networks

BATCH_SIZES = (1, 8, 32, 128)
MAX_POINTS = 16_384
"""Beyond this, launching kernels is no longer what takes the time."""

Columns = list[np.ndarray | None]
"""The fields of `Objects`, on the host."""


class Graph:
    """For batches of up to `size` rows like the (W,) `example`."""

    def __init__(self, networks: Networks, example: np.ndarray, size: int, points: int) -> None:
        self._staged = torch.from_numpy(np.tile(example, (size, 1))).pin_memory()
        self._batch, self._graph = self._staged.to(networks.device), torch.cuda.CUDAGraph()
        networks(self._batch, points, fixed=True)  # kernels cannot be compiled while a graph is captured
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
            objects = networks(self._batch, points, fixed=True)
            assert objects is not None
            fields = [field for field in objects if field is not None]
            self._packed = torch.cat([field.flatten().float() for field in fields])
        self._received = torch.empty_like(self._packed, device="cpu", pin_memory=True)
        pieces = iter(self._received.split([field.numel() for field in fields]))
        self._columns = [None if field is None else _like(next(pieces), field) for field in objects]

    def __call__(self, batch: np.ndarray) -> Columns:
        self._staged.numpy()[: len(batch)] = batch
        self._batch.copy_(self._staged, non_blocking=True)
        self._graph.replay()
        self._received.copy_(self._packed)
        return [None if column is None else column[0][: len(batch)].astype(column[1]) for column in self._columns]


def _like(piece: Tensor, field: Tensor) -> tuple[np.ndarray, type]:
    return piece.view(field.shape).numpy(), np.float32 if field.is_floating_point() else np.int64
