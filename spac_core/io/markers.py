"""Boxes, labels, velocities and meshes as a visualization_msgs/MarkerArray, for RViz."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from spac_core.common.parts import PART_COLOURS
from spac_core.geometry.boxes import Box
from spac_core.geometry.surface import Surface
from spac_core.io.detections import Detection, encode_pose, encode_vector
from spac_core.io.pointcloud2 import Make

_MARKER = "visualization_msgs/msg/Marker"
_ARROW, _CUBE, _TEXT, _TRIANGLES = 0, 1, 9, 11
_DELETE_ALL = 3
_TEXT_SIZE = np.full(3, 0.5)
_ARROW_SIZE = np.array([0.15, 0.4, 0.0])
"""The diameters of the shaft and of the head."""
_MOVING = 0.2
"""m/s"""


def encode_markers(detections: Iterable[Detection], header: Any, make: Make, first_id: int = 0) -> Any:
    """A box and a label for each detection, and if it moves an arrow to where it will be in a second.

    Markers that start at id 0 replace all those shown before.
    """
    amber = make("std_msgs/msg/ColorRGBA", r=1.0, g=0.8, b=0.1, a=1.0)
    glass = make("std_msgs/msg/ColorRGBA", r=0.2, g=0.7, b=1.0, a=0.2)
    white = make("std_msgs/msg/ColorRGBA", r=1.0, g=1.0, b=1.0, a=1.0)
    markers = []
    for index, detection in enumerate(detections, first_id):
        common = {"header": header, "id": index, "pose": encode_pose(detection.box, make)}
        size, text_size = (encode_vector("Vector3", scale, make) for scale in (detection.box.size, _TEXT_SIZE))
        text = f"{detection.label}:{detection.score:.2f}"  # RViz draws a space several letters wide
        markers.append(make(_MARKER, ns="boxes", type=_CUBE, scale=size, color=glass, **common))
        markers.append(make(_MARKER, ns="labels", type=_TEXT, scale=text_size, color=white, text=text, **common))
        if detection.velocity is not None and np.linalg.norm(detection.velocity) > _MOVING:
            ends = [
                encode_vector("Point", end, make) for end in (np.zeros(3), detection.velocity @ detection.box.rotation)
            ]
            scale = encode_vector("Vector3", _ARROW_SIZE, make)
            markers.append(make(_MARKER, ns="velocities", type=_ARROW, scale=scale, color=amber, points=ends, **common))
    return _array(markers, header, make, first_id)


def encode_meshes(meshes: Iterable[tuple[Box, Surface]], header: Any, make: Make, first_id: int = 0) -> Any:
    """Numbered as in `encode_markers`. Vertices are in their box's frame, where float32 holds them even on a map."""
    colours, markers = [_colour(code, make) for code in PART_COLOURS], []
    for index, (box, surface) in enumerate(meshes, first_id):
        corners = surface.triangles.ravel()
        vertices = [encode_vector("Point", vertex, make) for vertex in box.to_local(surface.vertices)]
        shape = {
            "points": [vertices[corner] for corner in corners],
            "colors": [] if surface.part is None else [colours[part] for part in surface.part[corners]],
            "pose": encode_pose(box, make),
            "scale": encode_vector("Vector3", np.ones(3), make),
        }
        markers.append(make(_MARKER, header=header, ns="meshes", id=index, type=_TRIANGLES, color=colours[-1], **shape))
    return _array(markers, header, make, first_id)


def _array(markers: list[Any], header: Any, make: Make, first_id: int) -> Any:
    clearing = [] if first_id else [make(_MARKER, header=header, action=_DELETE_ALL)]
    return make("visualization_msgs/msg/MarkerArray", markers=clearing + markers)


def _colour(code: str, make: Make) -> Any:
    r, g, b = (value / 255 for value in bytes.fromhex(code[1:]))
    return make("std_msgs/msg/ColorRGBA", r=r, g=g, b=b, a=1.0)
