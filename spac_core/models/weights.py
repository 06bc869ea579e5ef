"""Weights on disk: one safetensors file that also holds the model's config. Loading never unpickles."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from spac_core.common.files import atomic_path
from spac_core.models.lidar import LidarModel, LidarModelConfig
from spac_core.models.parts import PartsModel, PartsModelConfig
from spac_core.models.proposals import ProposalConfig, ProposalNet
from spac_core.models.shape import ShapeModel, ShapeModelConfig

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "weights"

Model = LidarModel | ShapeModel | PartsModel | ProposalNet
_KINDS: dict[str, Any] = {"lidar": LidarModel, "shape": ShapeModel, "parts": PartsModel, "proposals": ProposalNet}
_CONFIG: TypeAdapter[Any] = TypeAdapter(
    Annotated[LidarModelConfig | ShapeModelConfig | PartsModelConfig | ProposalConfig, Field(discriminator="kind")]
)


def save_weights(model: Model, path: Path, training: dict[str, Any] | None = None) -> None:
    """Write atomically, with a record of the `training` that led here.

    A LiDAR model is stored in half precision, to ship. A benchmark's is stored exactly, to score as it validated.
    """
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in model.state_dict().items()}
    if isinstance(model, LidarModel | ProposalNet) or model.config.frame is None:
        tensors = {name: tensor.half() for name, tensor in tensors.items()}
    metadata = {"config": model.config.model_dump_json(), "training": json.dumps(training)}
    with atomic_path(path) as temporary:
        temporary.write_bytes(save(tensors, metadata | {"spac_format": str(FORMAT_VERSION)}))


def load_weights(weights: str | Path) -> Model:
    """Load a file, or shipped weights by name, onto the CPU."""
    path = _locate(weights)
    advice = "use the weights.safetensors that `spac train` writes"
    try:
        with safe_open(path, framework="pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged or not a safetensors file ({error}): {advice}") from error
    if "spac_format" not in metadata:
        raise ValueError(f"{path} holds some other model: {advice}")
    if metadata["spac_format"] != str(FORMAT_VERSION):
        raise ValueError(f"{path} is in format {metadata['spac_format']}, from a newer release: upgrade spac_ros")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ValueError(f"{path} holds NaN or Inf, so its training diverged: train again at a lower rate")
    try:
        config = _CONFIG.validate_json(metadata.get("config", ""))
        model: Model = _KINDS[config.kind](config)
        model.load_state_dict(tensors)
    except (ValidationError, RuntimeError) as error:
        raise ValueError(f"{path} does not match the config inside it: {error}") from error
    return model.eval()


def training_record(weights: str | Path) -> dict[str, Any] | None:
    """The config, seed, step and validation figures stored with weights that `load_weights` accepts."""
    with safe_open(_locate(weights), framework="pt") as file:
        return json.loads(file.metadata().get("training", "null"))


def _locate(weights: str | Path) -> Path:
    shipped = {path.stem: path for path in SHIPPED.glob("*.safetensors")}
    path = shipped.get(str(weights), Path(weights).expanduser())
    if not path.is_file():
        raise FileNotFoundError(f"no weights at {path}: give a .safetensors file, or one of: {', '.join(shipped)}")
    return path
