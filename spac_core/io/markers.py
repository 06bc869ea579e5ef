"""Boxes and their labels as a visualization_msgs/MarkerArray, for RViz."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from spac_core.io.detections import Detection, encode_pose, encode_vector
from spac_core.io.pointcloud2 import Make

_MARKER = "visualization_msgs/msg/Marker"
_CUBE, _TEXT = 1, 9
_DELETE_ALL = 3
_TEXT_SIZE = np.full(3, 0.5)


def encode_markers(detections: Iterable[Detection], header: Any, make: Make, first_id: int = 0) -> Any:
    """A box and a label for each detection. Markers that start at id 0 replace all those shown before."""
    glass = make("std_msgs/msg/ColorRGBA", r=0.2, g=0.7, b=1.0, a=0.2)
    white = make("std_msgs/msg/ColorRGBA", r=1.0, g=1.0, b=1.0, a=1.0)
    markers = [] if first_id else [make(_MARKER, header=header, action=_DELETE_ALL)]
    for index, detection in enumerate(detections, first_id):
        common = {"header": header, "id": index, "pose": encode_pose(detection.box, make)}
        size, text_size = (encode_vector("Vector3", scale, make) for scale in (detection.box.size, _TEXT_SIZE))
        text = f"{detection.label}:{detection.score:.2f}"  # RViz draws a space several letters wide
        markers.append(make(_MARKER, ns="boxes", type=_CUBE, scale=size, color=glass, **common))
        markers.append(make(_MARKER, ns="labels", type=_TEXT, scale=text_size, color=white, text=text, **common))
    return make("visualization_msgs/msg/MarkerArray", markers=markers)
