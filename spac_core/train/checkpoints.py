"""The checkpoint that a run resumes from."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins import TorchCheckpointIO

from spac_core.common.files import atomic_path
from spac_core.models.weights import Model

WEIGHTS, CHECKPOINT = "weights.safetensors", "last.ckpt"
_FORMAT_VERSION = 1


class AtomicCheckpoints(TorchCheckpointIO):
    """Lightning's own writer goes by way of the system's temporary folder, so its last step can be a copy."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None) -> None:
        buffer = io.BytesIO()  # torch would hide a full disk behind an error of its own
        torch.save(checkpoint | {"spac_format": _FORMAT_VERSION}, buffer)
        with atomic_path(Path(path)) as temporary:
            temporary.write_bytes(buffer.getbuffer())


def check_checkpoint(path: Path) -> None:
    advice = f"fine-tune {path.with_name(WEIGHTS)} with --weights, in a new --out"
    try:
        checkpoint = torch.load(path, "cpu", weights_only=True, mmap=True)
    except (RuntimeError, OSError, pickle.UnpicklingError) as error:
        raise ValueError(f"{path} is damaged: {advice}") from error
    if not isinstance(checkpoint, dict) or checkpoint.get("spac_format") != _FORMAT_VERSION:
        raise ValueError(f"{path} is not a checkpoint of this release: {advice}")


def start_from(initial: Model, model: Model, prefix: str = "") -> None:
    """Copy the weights whose names have this prefix."""
    given, own = ({n: v for n, v in each.state_dict().items() if n.startswith(prefix)} for each in (initial, model))
    if unlike := {(name, value.shape) for name, value in given.items()} ^ {(n, v.shape) for n, v in own.items()}:
        raise ValueError(
            f"the initial weights are of another model ({min(unlike)[0]} differs): "
            "give the model settings in the config.yaml of their run"
        )
    model.load_state_dict(given, strict=False)
