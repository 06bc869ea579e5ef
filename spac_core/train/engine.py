"""The training loop, on Lightning."""

import os
from collections.abc import Iterator
from typing import Any

import lightning
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from spac_core.train.config import TrainConfig
from spac_core.train.graphs import replay_as_graph
from spac_core.train.muon import Muon
from spac_core.train.task import Batch, Task

LOG_EVERY = 50
"""Steps between the points of the training curves."""


class _Batches(Dataset[Batch]):
    def __init__(self, task: Task, rows: slice) -> None:
        self.task, self.rows = task, rows

    def __getitem__(self, step: int) -> Batch:
        return self.task.training_batch(step, self.rows)


class _RemainingSteps:
    def __init__(self, trainer: lightning.Trainer) -> None:
        self.trainer = trainer

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.trainer.global_step, self.trainer.max_steps))


class Engine(lightning.LightningModule):
    def __init__(self, config: TrainConfig, task: Task) -> None:
        super().__init__()
        self.config, self.task, self.objective = config, task, task.objective

    def on_fit_start(self) -> None:
        # Before the loader starts: its thread pins memory, which would break a capture.
        if self.config.cuda_graph and self.device.type == "cuda" and self.trainer.world_size == 1:
            batches = (self.task.training_batch(step, slice(None)) for step in (0, 1))
            with self.trainer.precision_plugin.forward_context():
                replay_as_graph(self.objective, *map(self.trainer.strategy.batch_to_device, batches))

    def train_dataloader(self) -> DataLoader[Batch]:
        trainer, on_gpu, workers = self.trainer, self.device.type == "cuda", self.config.workers
        if workers is None:
            workers = min(8, (os.cpu_count() or 1) // trainer.num_devices - 1) if on_gpu else 0
        batches = _Batches(self.task, slice(trainer.global_rank, None, trainer.world_size))
        return DataLoader(
            batches, None, sampler=_RemainingSteps(trainer), num_workers=max(workers, 0), pin_memory=on_gpu
        )

    def training_step(self, batch: Batch, _: int) -> Tensor:
        figures: Batch = self.objective(batch)
        if (self.global_step + 1) % LOG_EVERY == 0:
            self.log_dict({f"train/{name}": value for name, value in figures.items()}, batch_size=1, sync_dist=True)
        return figures["loss"]

    def configure_optimizers(self) -> Any:
        config = self.config
        # Lightning unscales float16 gradients for clipping only if the optimiser is not fused.
        fused = config.precision != "16-mixed"
        optimiser = (Muon if config.optimiser == "muon" else torch.optim.AdamW)(
            self.parameters(), config.learning_rate, config.betas, weight_decay=config.weight_decay, fused=fused
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min(1, (step + 1) / (config.warmup_steps + 1)) * self.task.rate(step)
        )
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.config.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(self.parameters(), self.config.max_gradient_norm)
