"""Defaults and size limits that every interface shares."""

DEFAULT_POINTS = 2048
MAX_GENERATED_POINTS = 300_000
MAX_CROP_POINTS = 20_000_000
