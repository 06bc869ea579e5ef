"""The output topics, which the node publishes and replay records. A new output is one more row of OUTPUTS."""

from collections.abc import Callable
from typing import Any, NamedTuple

from spac_core.completion.publishing import published
from spac_core.io.detections import encode_detections
from spac_core.io.markers import encode_markers, encode_meshes
from spac_core.io.pointcloud2 import Make, encode
from spac_core.pipeline.obstacles import obstacle_cloud
from spac_core.pipeline.results import ScanResult
from spac_core.pipeline.scene import scene_message
from spac_core.pipeline.settings import PipelineSettings
from spac_core.pipeline.tracks import track_cloud

MAX_FRAME_MESSAGES = 128
"""A frame may be one message for each object."""


class Job(NamedTuple):
    """What a message is built from."""

    result: ScanResult
    header: Any
    make: Make
    settings: PipelineSettings
    first_marker: int


class Output(NamedTuple):
    message_type: str
    build: Callable[[Job], Any]
    """Gives None if there is nothing to publish."""
    is_large: bool = False
    """A message is as large as a sweep, or larger."""


def _markers(job: Job) -> Any:
    return encode_markers(list(map(published, job.result.completed())), job.header, job.make, job.first_marker)


def _meshes(job: Job) -> Any:
    count = job.settings.mesh_objects
    return encode_meshes(job.result.meshes(count), job.header, job.make, job.first_marker) if count else None


_CLOUD, _MARKERS = "sensor_msgs/msg/PointCloud2", "visualization_msgs/msg/MarkerArray"
OUTPUTS = {
    "completed": Output(_CLOUD, lambda job: encode(job.result.cloud(), job.header, job.make)),
    "objects": Output(
        "vision_msgs/msg/Detection3DArray", lambda job: encode_detections(job.result.detections(), job.header, job.make)
    ),
    "tracks": Output(_CLOUD, lambda job: encode(track_cloud(job.result), job.header, job.make)),
    "obstacles": Output(_CLOUD, lambda job: encode(obstacle_cloud(job.result), job.header, job.make), is_large=True),
    "scene": Output(_CLOUD, lambda job: scene_message(job.result, job.make), is_large=True),
    "markers": Output(_MARKERS, _markers),
    "interface": Output(_CLOUD, lambda job: encode(job.result.interface(), job.header, job.make)),
    "meshes": Output(_MARKERS, _meshes),
}


class Publisher:
    """Builds each result's messages with `make`, and gives those that are `wanted` to `send(topic, message)`."""

    def __init__(self, make: Make, send: Callable[[str, Any], None], wanted: Callable[[str], bool] = bool) -> None:
        self._make, self._send, self._wanted = make, send, wanted
        self._stamp, self._markers = None, 0

    def publish(self, header: Any, result: ScanResult, settings: PipelineSettings) -> None:
        # A frame's first markers start at 0, and so replace the last frame's; those of its other messages are added.
        first = self._markers if header.stamp == self._stamp and self._markers < MAX_FRAME_MESSAGES else 0
        self._stamp, self._markers = header.stamp, first + len(result.completed())
        job = Job(result, header, self._make, settings, first)
        for topic, output in OUTPUTS.items():
            if self._wanted(topic) and (message := output.build(job)) is not None:
                self._send(topic, message)
