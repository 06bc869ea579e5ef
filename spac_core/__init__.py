"""Point cloud completion for LiDAR, without ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spac_core.completion.completer import Completer
    from spac_core.completion.results import Completion, CropWarning, Refusal, Scene
    from spac_core.geometry.boxes import Box
    from spac_core.geometry.free_space import FreeSpace
    from spac_core.inference.threads import limit_threads
    from spac_core.tracking.tracker import Tracker

__version__ = "0.1.0"
__all__ = ["Box", "Completer", "Completion", "CropWarning", "FreeSpace", "Refusal", "Scene", "Tracker", "limit_threads"]

_HOMES = {
    "Box": "geometry.boxes",
    "Completer": "completion.completer",
    "Completion": "completion.results",
    "CropWarning": "completion.results",
    "FreeSpace": "geometry.free_space",
    "Refusal": "completion.results",
    "Scene": "completion.results",
    "Tracker": "tracking.tracker",
    "limit_threads": "inference.threads",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that `spac --help` does not wait for torch.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
