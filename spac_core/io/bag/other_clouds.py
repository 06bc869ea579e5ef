"""Clouds that a bag holds in other message types than PointCloud2, read as PointCloud2."""

import struct
from typing import Any

import numpy as np
import zstandard

from spac_core.io.bag.types import CLOUD, make, make_header
from spac_core.io.cloud import Cloud
from spac_core.io.pointcloud2 import encode

COMPRESSED = "point_cloud_interfaces/msg/CompressedPointCloud2"
LIVOX = tuple(f"{package}/msg/CustomMsg" for package in ("livox_ros_driver2", "livox_ros_driver", "livox_interfaces"))

_LIVOX_POINT = [("offset_time", "<u4"), *((axis, "<f4") for axis in "xyz")]
_LIVOX_POINT += [(name, "u1") for name in ("intensity", "tag", "line")]
_MAX_BYTES = 2**30


def from_livox(data: bytes, ros1: bool) -> Any:
    """A serialised CustomMsg. Its reflectivity becomes `intensity`.

    A general deserialiser would make an object of each point, which takes longer than completing them.
    """
    try:
        # Four bytes come first: ROS 1's sequence number, or CDR's encapsulation.
        sec, nanosec, length = struct.unpack_from("<iII", data, 4)
        frame_id, end = data[16 : 16 + length].rstrip(b"\0").decode(), 16 + length
        timebase = end if ros1 else end + (4 - end) % 8
        (count,) = struct.unpack_from("<I", data, timebase + 16)
    except (struct.error, UnicodeDecodeError) as error:
        raise ValueError(f"a message is not a sound Livox CustomMsg: {error}") from error
    layout, body = np.dtype(_LIVOX_POINT, align=not ros1), data[timebase + 20 :] + b"\0"  # the last point is not padded
    if count * layout.itemsize > len(body):
        raise ValueError(f"a Livox CustomMsg claims {count:,} points, but holds {len(body) // layout.itemsize:,}")
    points = np.frombuffer(body, layout, count)
    cloud = Cloud.from_columns({name: points[name] for name, _ in _LIVOX_POINT})
    return encode(cloud, make_header(sec * 10**9 + nanosec, frame_id), make)


def from_compressed(message: Any) -> Any:
    """point_cloud_transport's message, if its plugin was zstd."""
    if message.format.lower() not in ("zstd", ""):
        raise ValueError(
            f"the cloud is compressed as {message.format!r}, and only zstd is read: "
            "republish it as PointCloud2 with point_cloud_transport"
        )
    size = message.height * max(message.row_step, message.width * message.point_step)
    if size > _MAX_BYTES:
        raise ValueError(f"a compressed cloud claims {size:,} bytes, over the limit of 1 GiB")
    with zstandard.ZstdDecompressor().stream_reader(message.compressed_data.tobytes()) as stream:
        data = np.frombuffer(stream.read(size), np.uint8)
    shared = ("header", "height", "width", "fields", "is_bigendian", "point_step", "row_step", "is_dense")
    return make(CLOUD, data=data, **{name: getattr(message, name) for name in shared})
