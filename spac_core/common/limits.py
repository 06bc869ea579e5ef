"""Defaults and size limits that every interface shares."""

DEFAULT_POINTS = 2048
DEFAULT_MIN_CONFIDENCE = 0.4
MAX_GENERATED_POINTS = 300_000
MAX_CROP_POINTS = 20_000_000
MIN_CROP_POINTS = 10
"""A crop with fewer distinct points is too sparse to tell."""
MAX_EXTENT = 30.0
"""Metres across one object."""
MAX_RANGE = 300.0
"""Metres from the sensor."""
MAX_SWEEP_POINTS = 20_000_000
MAX_OBJECTS = 5000
"""In one message."""
PILLAR_FEATURES = 64
"""That `segmentation.pillars` gives the proposal network for each pillar."""
