"""The classes of object."""

UNKNOWN = "unknown"
VEHICLES = ("vehicle", "large_vehicle")
ROAD_USERS = (*VEHICLES, "pedestrian", "cyclist")
LABELS = (*ROAD_USERS, UNKNOWN)
"""In the order of the pose network's outputs."""
