"""Weights on disk: one safetensors file that also holds the model's config. Reading needs no torch, and no pickle."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "weights"


class StoredWeights(NamedTuple):
    path: Path
    config: dict[str, Any]
    """Not yet validated."""
    tensors: dict[str, np.ndarray]

    def mismatch(self, cause: object) -> ValueError:
        return ValueError(f"{self.path} does not match the config inside it: {cause}")


def read_weights(weights: str | Path) -> StoredWeights:
    """A file, or shipped weights by name."""
    path = _locate(weights)
    advice = "use the weights.safetensors that `spac train` writes"
    try:
        with safe_open(path, framework="numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
            if "spac_format" not in metadata:
                raise ValueError(f"{path} holds some other model: {advice}")
            if (version := metadata["spac_format"]) != str(FORMAT_VERSION):
                raise ValueError(f"{path} is in format {version}, from a newer release: upgrade spac_ros")
            stored = StoredWeights(path, {}, {name: file.get_tensor(name) for name in names})
    except (SafetensorError, TypeError) as error:
        raise ValueError(f"{path} is damaged or not a safetensors file ({error}): {advice}") from error
    if not all(np.isfinite(tensor).all() for tensor in stored.tensors.values()):
        raise ValueError(f"{path} holds NaN or Inf, so its training diverged: train again at a lower rate")
    try:
        return stored._replace(config=dict(json.loads(metadata.get("config", ""))))
    except (ValueError, TypeError) as error:
        raise stored.mismatch(error) from error


def training_record(weights: str | Path) -> dict[str, Any] | None:
    """The config, seed, step and validation figures stored with weights that `read_weights` accepts."""
    with safe_open(_locate(weights), framework="numpy") as file:
        return json.loads(file.metadata().get("training", "null"))


def _locate(weights: str | Path) -> Path:
    shipped = {path.stem: path for path in SHIPPED.glob("*.safetensors")}
    path = shipped.get(str(weights), Path(weights).expanduser())
    if not path.is_file():
        raise FileNotFoundError(f"no weights at {path}: give a .safetensors file, or one of: {', '.join(shipped)}")
    return path
