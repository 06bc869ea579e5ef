"""The classes of object."""

from collections.abc import Sequence

UNKNOWN = "unknown"
VEHICLES = ("vehicle", "large_vehicle")
ROAD_USERS = (*VEHICLES, "pedestrian", "cyclist")
LABELS = (*ROAD_USERS, UNKNOWN)
"""The order of every vector of class logits. A network's own outputs are mapped onto it by name."""
ORIGINAL_LABELS = ("vehicle", "large_vehicle", "pedestrian", "cyclist", "unknown")
"""Those of weights and configs that do not name theirs. This never changes."""


def class_number(label: str) -> int:
    """In a cloud's field `label`: a road user's place in ROAD_USERS from 1, and 0 for anything else."""
    return ROAD_USERS.index(label) + 1 if label in ROAD_USERS else 0


def checked_classes(names: Sequence[str]) -> list[str]:
    """Raises ValueError for one that is no class."""
    if unknown := [name for name in names if name not in ROAD_USERS]:
        raise ValueError(f"there is no class {unknown[0]!r}; the classes are {', '.join(ROAD_USERS)}")
    return list(names)
