"""What a training run is made from: a YAML file, with overrides."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import yaml
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from spac_core.models.lidar import LidarModelConfig
from spac_core.settings import Settings
from spac_core.train.lidar_task import LidarDataConfig

CONFIGS = Path(__file__).parent / "configs"


class TrainConfig(Settings):
    format_version: Literal[1] = 1
    model: LidarModelConfig
    data: LidarDataConfig
    seed: NonNegativeInt = 0
    steps: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    warmup_steps: NonNegativeInt = 0
    weight_decay: NonNegativeFloat = 0.0
    cuda_graph: bool = False
    """On a GPU, replay each step's forward and backward pass as a CUDA graph."""
    validate_every: PositiveInt = 1000
    """Steps between validations; each also writes a checkpoint."""
    validation_batches: PositiveInt = 8


def load_config(name: str, overrides: Sequence[str] = ()) -> TrainConfig:
    """Read a shipped config by name, or a YAML file, and apply overrides such as `data.scans.shards=8`."""
    shipped = {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}
    path = shipped.get(name, Path(name))
    if not path.is_file():
        raise FileNotFoundError(f"no config {name!r}: give a YAML file, or one of: {', '.join(shipped)}")
    try:
        values = yaml.safe_load(path.read_bytes())
        for override in overrides:
            key, value = override.split("=", 1)
            *sections, field = key.split(".")
            section = values
            for part in sections:
                section = section.setdefault(part, {})
            section[field] = yaml.safe_load(value)
        return TrainConfig.model_validate(values)
    except (yaml.YAMLError, ValidationError) as error:
        raise ValueError(f"config {name}: {error}") from error
