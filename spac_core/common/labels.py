"""The classes of object."""

UNKNOWN = "unknown"
VEHICLES = ("vehicle", "large_vehicle")
ROAD_USERS = (*VEHICLES, "pedestrian", "cyclist")
LABELS = (*ROAD_USERS, UNKNOWN)
"""The order of every vector of class logits. A network's own outputs are mapped onto it by name."""
ORIGINAL_LABELS = ("vehicle", "large_vehicle", "pedestrian", "cyclist", "unknown")
"""Those of weights and configs that do not name theirs. This never changes."""
