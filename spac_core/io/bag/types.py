"""Message types without ROS: rosbags' standard ones, and those of vision_msgs and point_cloud_interfaces."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

CLOUD = "sensor_msgs/msg/PointCloud2"
DETECTIONS = "vision_msgs/msg/Detection3DArray"
TRANSFORMS = "tf2_msgs/msg/TFMessage"

_VISION_MSGS = {
    "ObjectHypothesis": ["string class_id", "float64 score"],
    "ObjectHypothesisWithPose": ["ObjectHypothesis hypothesis", "geometry_msgs/PoseWithCovariance pose"],
    "BoundingBox3D": ["geometry_msgs/Pose center", "geometry_msgs/Vector3 size"],
    "Detection3D": ["std_msgs/Header header", "ObjectHypothesisWithPose[] results", "BoundingBox3D bbox", "string id"],
    "Detection3DArray": ["std_msgs/Header header", "Detection3D[] detections"],
}
_COMPRESSED_CLOUD = (
    *(
        "std_msgs/Header header",
        "uint32 height",
        "uint32 width",
        "sensor_msgs/PointField[] fields",
        "bool is_bigendian",
    ),
    *("uint32 point_step", "uint32 row_step", "uint8[] compressed_data", "bool is_dense", "string format"),
)


@cache
def standard_types() -> Typestore:
    """The types as Humble and Jazzy define them."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in _VISION_MSGS.items():
        store.register(get_types_from_msg("\n".join(fields), f"vision_msgs/msg/{name}"))
    store.register(get_types_from_msg("\n".join(_COMPRESSED_CLOUD), "point_cloud_interfaces/msg/CompressedPointCloud2"))
    return store


@cache
def defined_types(name: str, definition: str) -> Typestore:
    """The type `name` and those it holds, from a bag's own .msg text."""
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition, name))
    return store


def make(type_name: str, /, **fields: Any) -> Any:
    """A rosbags message, with zeros for the fields left out."""
    return standard_types().types[type_name](**(_defaults(type_name) | fields))


def make_header(stamp: int, frame: str) -> Any:
    """`stamp` is in nanoseconds."""
    sec, nanosec = divmod(stamp, 10**9)
    return make(
        "std_msgs/msg/Header", stamp=make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec), frame_id=frame
    )


@cache
def _defaults(type_name: str) -> dict[str, Any]:
    return {name: _zero(*field) for name, field in standard_types().fielddefs[type_name][1]}


def _zero(kind: Nodetype, detail: Any) -> Any:
    if kind == Nodetype.NAME:
        return make(detail)
    if kind == Nodetype.BASE:
        return {"string": "", "bool": False}.get(detail[0], 0)
    (item_kind, item), length = detail
    return np.zeros(length if kind == Nodetype.ARRAY else 0, item[0]) if item_kind == Nodetype.BASE else []
