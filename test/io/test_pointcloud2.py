"""The codec against `struct`; test/ros checks it against sensor_msgs_py."""

import contextlib
import math
import struct
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spac_core.io.bag import CLOUD, make, make_header
from spac_core.io.cloud import Cloud
from spac_core.io.pointcloud2 import decode, encode

CODES = dict(enumerate("bBhHiIfd", 1))
FIELD = "sensor_msgs/msg/PointField"
seeded = settings(derandomize=True, deadline=None, max_examples=150)


@st.composite
def messages(draw):
    """A message of any layout, packed value by value, and each point's values by field."""
    order = draw(st.sampled_from("<>"))
    extras = draw(st.sets(st.sampled_from(["intensity", "ring", "t", "normal"])))
    fields, offset = [], 0
    for name in draw(st.permutations(["x", "y", "z", *sorted(extras)])):
        datatype, count = draw(st.integers(1, 8)), draw(st.integers(1, 3)) if name in extras else 1
        offset += draw(st.integers(0, 5))
        fields.append(make(FIELD, name=name, offset=offset, datatype=datatype, count=count))
        offset += count * struct.calcsize(CODES[datatype])
    step, width, height = offset + draw(st.integers(0, 7)), draw(st.integers(1, 5)), draw(st.integers(1, 4))
    row_step = width * step + draw(st.integers(0, 40))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    data, points = bytearray(rng.bytes(height * row_step)), []
    for row, column in np.ndindex(height, width):
        missing, point = rng.random() < 0.15, {}
        for field in fields:
            code = CODES[field.datatype]
            values = [0] * field.count if missing else rng.integers(1, 127, field.count).tolist()
            if code in "fd" and field.name in "xyz" and rng.random() < 0.1:
                values = [rng.choice([math.nan, math.inf, -math.inf])]
            struct.pack_into(order + code * field.count, data, row * row_step + column * step + field.offset, *values)
            point[field.name] = values if field.count > 1 else values[0]
        points.append(point)
    layout = {"width": width, "height": height, "point_step": step, "row_step": row_step, "is_bigendian": order == ">"}
    data = np.frombuffer(data, np.uint8)
    return make(CLOUD, fields=draw(st.permutations(fields)), data=data, is_dense=draw(st.booleans()), **layout), points


def rows(cloud):
    columns = {name: values.tolist() for name, values in cloud.columns().items()}
    return [{name: values[index] for name, values in columns.items()} for index in range(len(cloud))]


def plain(count=10):
    return encode(Cloud(np.ones((count, 3), np.float32)), make_header(1, "lidar"), make)


@seeded
@given(messages())
def test_any_layout_gives_its_real_returns(case):
    message, points = case
    real = [p for p in points if all(math.isfinite(p[axis]) for axis in "xyz") and any(p[axis] for axis in "xyz")]
    cloud = decode(message)
    assert rows(cloud) == real
    assert rows(decode(encode(cloud, message.header, make))) == real


@seeded
@given(
    messages(), st.sampled_from(["width", "height", "point_step", "row_step", "offset", "datatype", "count"]), st.data()
)
def test_a_corrupt_layout_raises_only_value_errors(case, name, data):
    message, _ = case
    value = data.draw(st.one_of(st.integers(0, 40), st.integers(0, 2**32 - 1)))
    setattr(message if hasattr(message, name) else message.fields[0], name, value)
    with contextlib.suppress(ValueError):
        assert len(decode(message)) <= len(message.data)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"width": 4_000_000_000}, "need 48000000000 bytes"),
        ({"width": 5, "row_step": 60}, "more than its 5 x 1 points"),
        ({"point_step": 0}, "point_step"),
        ({"width": 5, "height": 2, "row_step": 12}, "row_step is 12"),
        ({"fields": [make(FIELD, name="x", datatype=7)]}, "needs the fields x, y and z"),
        ({"fields": [make(FIELD, name="x", datatype=7, offset=9)]}, "past the point_step"),
        ({"fields": [make(FIELD, name="x", datatype=99)]}, "unknown datatype 99"),
    ],
)
def test_malformed_messages_are_refused_before_allocation(change, cause):
    message = replace(plain(), **change)
    tracemalloc.start()
    with pytest.raises(ValueError, match=cause):
        decode(message)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_careless_but_clear_messages_are_read():
    message = plain()
    fields = [replace(field, count=0, name=field.name.upper()) for field in message.fields]
    assert len(decode(replace(message, row_step=0, fields=fields))) == 10
    assert len(decode(make(CLOUD))) == len(decode(plain(0))) == 0


def test_map_coordinates_stay_exact():
    points = np.array([[456026.1871, 5428007.8512, 114.1743]])
    assert np.array_equal(decode(encode(Cloud(points), make_header(1, "map"), make)).points, points)
