"""The settings that the node and replay share."""

from typing import Literal

from pydantic import Field

from spac_core.common.limits import DEFAULT_MIN_CONFIDENCE, DEFAULT_POINTS, MAX_GENERATED_POINTS
from spac_core.common.settings import Settings

TrackBy = Literal["auto", "ids", "position"]
"""auto trusts a detector's ids, but not an instance field: segmenters number their clusters anew in each frame."""


class PipelineSettings(Settings):
    points: int = Field(DEFAULT_POINTS, ge=1, le=MAX_GENERATED_POINTS, description="Points generated for an object.")
    min_confidence: float = Field(
        DEFAULT_MIN_CONFIDENCE, ge=0, le=1, description="What has less confidence is passed through."
    )
    mesh_objects: int = Field(0, ge=0, le=64, description="How many of a cloud's nearest objects go on meshes.")
    instance_field: str = Field("instance", description="The integer field that tells a message's crops apart.")

    tracking: bool = Field(True, description="Fuse what is seen of each object from frame to frame.")
    track_by: TrackBy = Field(
        "auto", description="auto trusts a detector's ids; ids also trusts the instance field; position neither."
    )

    sensor_frame: str = Field("", description="The tf frame at whose origin the sensor is; empty infers it.")
    up_frame: str = Field("", description="A tf frame whose z axis points up; empty infers it.")
    tracking_frame: str = Field("", description="The fixed tf frame that objects are tracked in; empty infers it.")
    stamp_tolerance: float = Field(
        0.02, ge=0, le=1, description="Seconds by which the stamps of a sweep and its detections may differ."
    )
