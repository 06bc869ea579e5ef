"""The settings that the node and replay share."""

from pydantic import Field, field_validator

from spac_core.common.labels import ROAD_USERS, checked_classes
from spac_core.common.limits import DEFAULT_MIN_CONFIDENCE, DEFAULT_POINTS, MAX_GENERATED_POINTS, MAX_RANGE
from spac_core.common.settings import Settings
from spac_core.pipeline.scans import TrackBy
from spac_core.pipeline.scope import box_of_bounds


class PipelineSettings(Settings):
    points: int = Field(DEFAULT_POINTS, ge=1, le=MAX_GENERATED_POINTS, description="Points generated for an object.")
    min_confidence: float = Field(
        DEFAULT_MIN_CONFIDENCE, ge=0, le=1, description="What has less confidence is passed through."
    )
    mesh_objects: int = Field(0, ge=0, le=64, description="How many of a cloud's nearest objects go on meshes.")
    instance_field: str = Field("instance", description="The integer field that tells a message's crops apart.")

    classes: list[str] = Field(list(ROAD_USERS), description="Those that get points; others only a box and a track.")
    max_range: float = Field(
        0.0, ge=0, le=MAX_RANGE, description="Metres beyond which all is left alone; 0 is no limit."
    )
    body_box: list[float] = Field(
        [0.0] * 6, description="The robot's own body, whose returns are left alone: least x, y, z, then greatest."
    )
    body_frame: str = Field("", description="The tf frame of body_box; empty is the base_link above the sensor.")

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

    @field_validator("classes")
    @classmethod
    def _known_classes(cls, names: list[str]) -> list[str]:
        return checked_classes(names)

    @field_validator("body_box")
    @classmethod
    def _a_box(cls, bounds: list[float]) -> list[float]:
        box_of_bounds(bounds)
        return bounds
