"""Point cloud completion for LiDAR, without ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spac_core.completer import Completer
    from spac_core.completion import Completion, CropWarning, Refusal
    from spac_core.geometry.boxes import Box
    from spac_core.scene.free_space import FreeSpace
    from spac_core.threads import limit_threads
    from spac_core.tracker import Tracker

__version__ = "0.1.0"
__all__ = ["Box", "Completer", "Completion", "CropWarning", "FreeSpace", "Refusal", "Tracker", "limit_threads"]

_HOMES = {
    "Box": "geometry.boxes",
    "Completer": "completer",
    "Completion": "completion",
    "CropWarning": "completion",
    "FreeSpace": "scene.free_space",
    "Refusal": "completion",
    "Tracker": "tracker",
    "limit_threads": "threads",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that `spac --help` does not wait for torch.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
