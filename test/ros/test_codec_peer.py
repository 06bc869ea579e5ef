"""The PointCloud2 codec against ROS's own, on the layouts that the latter handles."""

import numpy as np
from harness import header
from hypothesis import given, settings
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import PointCloud2, PointField
from sensor_msgs_py.point_cloud2 import create_cloud, dtype_from_fields, read_points

from spac_core.io.cloud import Cloud
from spac_core.io.pointcloud2 import decode, encode
from spac_ros.messages import make

TYPES = ["INT8", "UINT8", "INT16", "UINT16", "INT32", "UINT32", "FLOAT32", "FLOAT64"]
quick = settings(max_examples=150, deadline=None, derandomize=True)


@st.composite
def messages(draw):
    """Made by sensor_msgs_py: fields of any type, count and order with gaps between, in any number of rows."""
    fields, offset = [], 0
    for name in draw(st.permutations(["x", "y", "z", *draw(st.sets(st.sampled_from(["intensity", "ring", "t"])))])):
        offset += draw(st.integers(0, 5))
        count = 1 if name in ("x", "y", "z") else draw(st.integers(1, 3))
        datatype = getattr(PointField, draw(st.sampled_from(TYPES)))
        fields.append(PointField(name=name, offset=offset, datatype=datatype, count=count))
        offset = dtype_from_fields(fields).itemsize
    rng, height, width = (
        np.random.default_rng(draw(st.integers(0, 999))),
        draw(st.integers(1, 4)),
        draw(st.integers(1, 9)),
    )
    records = np.zeros(height * width, dtype_from_fields(fields))
    for name in records.dtype.names:
        records[name] = rng.uniform(1, 127, len(records))
    message = create_cloud(header(), fields, records)
    message.height, message.width, message.row_step = height, width, width * message.point_step
    return message


def over_the_wire(message):
    return deserialize_message(serialize_message(message), PointCloud2)


def assert_same(cloud: Cloud, message):
    """sensor_msgs_py calls the elements of a field NAME_0, NAME_1 and so on."""
    records, flat = read_points(message).ravel(), {}
    for name, values in cloud.columns().items():
        flat |= {name: values} if values.ndim == 1 else {f"{name}_{i}": part for i, part in enumerate(values.T)}
    assert set(flat) == set(records.dtype.names)
    assert all(np.array_equal(values, records[name]) for name, values in flat.items())


@quick
@given(messages())
def test_each_reads_what_the_other_writes(message):
    cloud = decode(over_the_wire(message))
    assert_same(cloud, message)
    assert_same(cloud, over_the_wire(encode(cloud, message.header, make)))
