"""The node's parameters."""

from typing import Literal

from pydantic import Field

from spac_core.common.limits import DEFAULT_POINTS, MAX_GENERATED_POINTS
from spac_core.common.settings import Settings

READ_ON_ACTIVATION = ("weights", "device", "threads")
"""These cannot change while the node is active. All others take effect at once."""


class NodeSettings(Settings):
    weights: str = Field("lidar", description="A weights file, or a shipped model: lidar or parts.")
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="Where the model runs.")
    threads: int = Field(0, ge=0, le=256, description="CPU threads that any library may use; 0 is all cores.")
    autostart: bool = Field(True, description="Configure and activate at start-up, with no lifecycle manager.")

    points: int = Field(DEFAULT_POINTS, ge=1, le=MAX_GENERATED_POINTS, description="Points generated for an object.")
    mesh_objects: int = Field(0, ge=0, le=64, description="How many of a cloud's nearest objects go on meshes.")
    instance_field: str = Field("instance", description="The integer field that tells a message's crops apart.")
    cut_sweeps_by: Literal["auto", "detections", "clusters"] = Field(
        "auto", description="What finds a sweep's objects; auto uses detections while they have a publisher."
    )
    reliability: Literal["auto", "reliable", "best_effort"] = Field(
        "auto", description="Of the inputs; auto follows their publishers."
    )

    tracking: bool = Field(True, description="Gather what is seen of each object from frame to frame.")
    track_by: Literal["auto", "ids", "position"] = Field(
        "auto", description="auto trusts a detector's ids; ids also trusts the instance field; position neither."
    )

    sensor_frame: str = Field("", description="The frame at whose origin the sensor is; empty infers it from tf.")
    up_frame: str = Field("", description="A frame whose z axis points up; empty infers it from tf.")
    tf_timeout: float = Field(0.2, ge=0, le=10, description="Seconds that a cloud waits for a late transform.")
    detections_timeout: float = Field(0.5, ge=0, le=10, description="Seconds that a sweep waits for its detections.")
    stamp_tolerance: float = Field(
        0.02, ge=0, le=1, description="Seconds by which the stamps of a sweep and its detections may differ."
    )

    gather_time: float = Field(
        0.005, ge=0, le=1, description="Seconds of silence that end a burst of crops, which is then one batch."
    )
    time_budget: float = Field(
        0.09, ge=0, le=60, description="Seconds for a frame. The nearest 32 objects are completed regardless."
    )
    max_wait: float = Field(
        0.12, ge=0, le=60, description="Seconds in the queue after which a frame gives way to newer ones."
    )
