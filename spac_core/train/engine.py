"""The training loop, on Lightning."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, Sampler

from spac_core.data.scan_batches import ScanBatches
from spac_core.data.scan_cache import load_scans
from spac_core.models.lidar import LidarModel
from spac_core.train.config import TrainConfig
from spac_core.train.lidar_task import LidarObjective

Batch = dict[str, Tensor]


class _SeededBatches(Dataset[Batch]):
    """Batch i depends on the seed and on i alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, source: ScanBatches, size: int, seed: int) -> None:
        self.source, self.size, self.seed = source, size, seed

    def __getitem__(self, step: int) -> Batch:
        return self.source.draw(self.size, np.random.default_rng((self.seed, step)))


class _RemainingSteps(Sampler[int]):
    def __init__(self, trainer: lightning.Trainer) -> None:
        self.trainer = trainer

    def __len__(self) -> int:
        return self.trainer.max_steps

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.trainer.global_step, self.trainer.max_steps))


class Engine(lightning.LightningModule):
    def __init__(self, config: TrainConfig, data: Path) -> None:
        super().__init__()
        self.config, self.data = config, data
        self.objective = LidarObjective(LidarModel(config.model))
        self._graphed = False

    def setup(self, stage: str) -> None:
        data = self.config.data
        splits = load_scans(data.scans, self.config.model.shape.input_points, self.data)
        self.training_set, self.validation_set = (
            ScanBatches(scans, data.clutter_share, data.shape_share, augment)
            for scans, augment in zip(splits, (True, False), strict=True)
        )

    def train_dataloader(self) -> DataLoader[Batch]:
        on_gpu = self.device.type == "cuda"
        workers = min(8, len(os.sched_getaffinity(0)) - 1) if on_gpu else 0
        batches = _SeededBatches(self.training_set, self.config.batch_size, self.config.seed)
        return DataLoader(batches, None, sampler=_RemainingSteps(self.trainer), num_workers=workers, pin_memory=on_gpu)

    def val_dataloader(self) -> DataLoader[Batch]:
        batches = _SeededBatches(self.validation_set, self.config.batch_size, 0)
        return DataLoader(batches, None, sampler=range(self.config.validation_batches))

    def training_step(self, batch: Batch, _: int) -> Tensor:
        if self.config.cuda_graph and self.device.type == "cuda" and not self._graphed:
            # A small model spends most of a step launching kernels; a graph launches them all at once.
            with torch.autocast("cuda", torch.bfloat16, torch.is_autocast_enabled(), cache_enabled=False):
                torch.cuda.make_graphed_callables(self.objective, (batch,), allow_unused_input=True)
            self._graphed = True
        figures: Batch = self.objective(batch)
        if self.global_step % self.trainer.log_every_n_steps == self.trainer.log_every_n_steps - 1:
            self.log_dict({f"train/{name}": value for name, value in figures.items()}, batch_size=1)
        return figures["loss"]

    def validation_step(self, batch: Batch, _: int) -> None:
        self.log_dict(
            {f"val/{name}": value for name, value in self.objective(batch).items()}, batch_size=1, prog_bar=True
        )

    def configure_optimizers(self) -> Any:
        config = self.config
        optimiser = torch.optim.AdamW(
            self.parameters(), config.learning_rate, (0.9, 0.98), weight_decay=config.weight_decay, fused=True
        )

        def share(step: int) -> float:
            return min(1, (step + 1) / (config.warmup_steps + 1)) * (1 + math.cos(math.pi * step / config.steps)) / 2

        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, share)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        torch.nn.utils.clip_grad_norm_(self.parameters(), 2.0)
