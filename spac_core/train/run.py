"""One training run and the folder that holds it."""

import json
from pathlib import Path
from typing import Any

import lightning
import torch
import yaml
from lightning.pytorch.loggers import TensorBoardLogger

from spac_core.files import atomic_path
from spac_core.models.weights import save_weights
from spac_core.train.config import TrainConfig, load_config
from spac_core.train.engine import Engine


class _KeepResults(lightning.Callback):
    """After each validation: the weights if they are the best so far, the figures, and a checkpoint to resume from."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.history: list[dict[str, float]] = []

    def on_validation_end(self, trainer: lightning.Trainer, engine: Any) -> None:
        figures = {
            name[4:]: float(value) for name, value in trainer.callback_metrics.items() if name.startswith("val/")
        }
        if figures["loss"] < min((row["loss"] for row in self.history), default=float("inf")):
            save_weights(engine.objective.model, self.out / "weights.safetensors")
        self.history.append({"step": trainer.global_step} | figures)
        engine.print(", ".join(f"{name} {value:g}" for name, value in self.history[-1].items()))
        with atomic_path(self.out / "validation.json") as temporary:
            temporary.write_text(json.dumps(self.history, indent=1))
        with atomic_path(self.out / "last.ckpt") as temporary:
            trainer.save_checkpoint(temporary, weights_only=False)

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.history = state_dict["history"]


def run(config: TrainConfig, out: Path, data: Path | None = None, progress: bool = True) -> Path:
    """Train, or resume the run in `out`, and return the path of its best weights."""
    _claim(out, config)
    lightning.seed_everything(config.seed, verbose=False)
    trainer = lightning.Trainer(
        devices=1,
        precision="bf16-mixed" if torch.cuda.is_available() and torch.cuda.is_bf16_supported() else "32-true",
        max_steps=config.steps,
        val_check_interval=min(config.validate_every, config.steps),
        num_sanity_val_steps=0,
        logger=TensorBoardLogger(out, name="", version="tensorboard"),
        callbacks=[_KeepResults(out)],
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=progress,
    )
    checkpoint = out / "last.ckpt"
    trainer.fit(
        Engine(config, data or out / "data"), ckpt_path=checkpoint if checkpoint.exists() else None, weights_only=True
    )
    return out / "weights.safetensors"


def _claim(out: Path, config: TrainConfig) -> None:
    """Store the config, unless the folder holds a different run."""
    stored = out / "config.yaml"
    if stored.exists() and load_config(str(stored)) != config:
        raise ValueError(
            f"{out} holds a run with another config: resume it with --config {stored}, or choose a new --out"
        )
    with atomic_path(stored) as temporary:
        temporary.write_text(yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False))
