"""The parts that objects are divided into. A point's `part` is an index into its category's names."""

PARTS = {
    "car": ("roof", "hood", "wheel", "body"),
    "chair": ("back", "seat", "leg", "arm"),
    "table": ("top", "leg", "drawer"),
    "airplane": ("body", "wing", "tail", "engine"),
    "lamp": ("base", "shade", "canopy", "tube"),
}
"""In ShapeNetPart's order."""
VEHICLE_PARTS = PARTS["car"]
"""What the shipped `parts` model tells apart."""
PART_COLOURS = ("#d55e00", "#e6b800", "#009e73", "#4fa3d1")
"""By index; they stay apart for the colour-blind."""
NO_PART = 255
"""In a cloud's `part` field, a point of something that was passed through."""
