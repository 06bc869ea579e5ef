"""Weights on disk: one safetensors file that also holds the model's config. Loading never unpickles."""

from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from spac_core.files import atomic_path
from spac_core.models.lidar import LidarModel, LidarModelConfig

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "weights"


def save_weights(model: LidarModel, path: Path) -> None:
    """Write atomically, in half precision."""
    tensors = {name: tensor.detach().half().cpu().contiguous() for name, tensor in model.state_dict().items()}
    metadata = {"spac_format": str(FORMAT_VERSION), "config": model.config.model_dump_json()}
    with atomic_path(path) as temporary:
        temporary.write_bytes(save(tensors, metadata))


def load_weights(weights: str | Path) -> LidarModel:
    """Load a file, or shipped weights by name, onto the CPU."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.safetensors")}
    path = shipped.get(str(weights), Path(weights).expanduser())
    if not path.is_file():
        raise FileNotFoundError(f"no weights at {path}: give a .safetensors file, or one of: {', '.join(shipped)}")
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
        model = LidarModel(LidarModelConfig.model_validate_json(metadata.get("config", "")))
        model.load_state_dict(tensors)
    except (ValidationError, RuntimeError) as error:
        raise ValueError(f"{path} does not match the config inside it: {error}") from error
    return model.eval()
