"""The sensor_msgs/PointCloud2 codec, for messages of rclpy and of rosbags alike."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from spac_core.io.cloud import AXES, Cloud, unused_name

Make = Callable[..., Any]
"""`make("sensor_msgs/msg/PointField", name="x", ...)` builds a message; fields left out take their defaults."""

_FIELD = "sensor_msgs/msg/PointField"
# PointField's datatypes. 9 to 11 are newer than Jazzy, so they are read but never written.
_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8", 9: "i8", 10: "u8", 11: "?"}
_DATATYPES = {np.dtype(code): datatype for datatype, code in _TYPES.items() if datatype <= 8}


def decode(message: Any, keep_missing: bool = False) -> Cloud:
    """The message's points in row order, less the missing returns whatever `is_dense` claims.

    Raises ValueError, before allocating anything, if the message does not describe its own data.
    """
    if message.width * message.height == 0:
        return Cloud(np.empty((0, 3), np.float32), message=message)
    data = np.frombuffer(message.data, np.uint8)
    strides = (_row_step(message, len(data)), message.point_step)
    columns: dict[str, np.ndarray] = {}
    for field in message.fields:
        if field.name not in ("", "_", *columns):  # PCL names its padding "_"
            columns[field.name] = _column(message, field, data, strides)
    cloud = replace(Cloud.from_columns(columns), message=message)
    return cloud if keep_missing else cloud.returns()


def encode(cloud: Cloud, header: Any, make: Make) -> Any:
    """An unorganised little-endian message with every field aligned. `make` is given `data` as a uint8 array."""
    columns = {name: _writable(values) for name, values in cloud.columns().items()}
    layout = np.dtype([(name, v.dtype.newbyteorder("<"), v.shape[1:]) for name, v in columns.items()], align=True)
    records = np.zeros(len(cloud), layout)
    fields = []
    for name, values in columns.items():
        records[name] = values
        offset, datatype, count = layout.fields[name][1], _DATATYPES[values.dtype], int(np.prod(values.shape[1:]))  # type: ignore[index]
        fields.append(make(_FIELD, name=name, offset=offset, datatype=datatype, count=count))
    table = records.view(np.uint8).reshape(len(cloud), layout.itemsize)
    return _one_row(table, fields, header, make, is_dense=bool(np.isfinite(cloud.points).all()))


def extend(message: Any, points: np.ndarray, donors: np.ndarray, added: Mapping[str, np.ndarray], make: Make) -> Any:
    """A sound message of N points, with (M, 3) more `points` and with the (N + M,) `added` fields, as one row.

    Each of its own points keeps its bytes. A new point is a copy of the one at its index in `donors`, moved.
    """
    count, step = message.width * message.height, message.point_step
    if not count:
        return encode(Cloud(points, added), message.header, make)
    # Aligned for doubles, in case the message has any.
    formats = [(name, values.dtype) for name, values in added.items()]
    start, tail = -(-step // 8) * 8, np.dtype(formats, align=True)
    records = np.zeros((count + len(points), start + -(-tail.itemsize // 8) * 8), np.uint8)

    def column(offset: int, kind: Any) -> np.ndarray:
        stored = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
        return np.ndarray(len(records), stored, records, offset, records.strides[:1])

    data, own = np.frombuffer(message.data, np.uint8), column(0, f"V{step}")
    given: np.ndarray = np.ndarray(
        (message.height, message.width), own.dtype, data, 0, (_row_step(message, len(data)), step)
    )
    own[:count].reshape(given.shape)[:] = given
    own[count:] = own[donors]
    for axis, values in zip(AXES, points.T, strict=True):
        field = next(field for field in message.fields if field.name.lower() == axis)
        column(field.offset, _TYPES[field.datatype])[count:] = values
    taken, fields = {*added, *(field.name for field in message.fields)}, []
    for field in message.fields:
        name = unused_name(field.name, taken) if field.name in added else field.name
        fields.append(make(_FIELD, name=name, offset=field.offset, datatype=field.datatype, count=field.count))
    for name, values in added.items():
        offset = start + tail.fields[name][1]  # type: ignore[index]
        column(offset, values.dtype)[:] = values
        fields.append(make(_FIELD, name=name, offset=offset, datatype=_DATATYPES[values.dtype], count=1))
    return _one_row(records, fields, message.header, make, is_dense=message.is_dense, is_bigendian=message.is_bigendian)


def _one_row(records: np.ndarray, fields: list[Any], header: Any, make: Make, **flags: bool) -> Any:
    """A message of (N, point_step) bytes."""
    (width, step), data = records.shape, records.ravel()
    shape = {"height": 1, "width": width, "point_step": step, "row_step": len(data)}
    return make("sensor_msgs/msg/PointCloud2", header=header, fields=fields, data=data, **shape, **flags)


def _row_step(message: Any, size: int) -> int:
    """Bytes from one row to the next, once the data is known to hold them all."""
    packed = message.width * message.point_step
    # Hand-written publishers often leave row_step at 0; it only matters where there is padding between rows.
    step = message.row_step if message.height > 1 and message.row_step else packed
    if step < packed:
        raise ValueError(f"row_step is {step}, less than width {message.width} times point_step {message.point_step}")
    needed = (message.height - 1) * step + packed
    if size < needed:
        raise ValueError(
            f"{message.width} x {message.height} points of {message.point_step} bytes need {needed} bytes of data, "
            f"but the message has {size}"
        )
    if size >= message.height * max(step, message.row_step) + message.point_step:
        raise ValueError(
            f"the message has {size} bytes of data, more than its {message.width} x {message.height} points of "
            f"{message.point_step} bytes: its width, height or point_step is wrong"
        )
    return int(step)


def _column(message: Any, field: Any, data: np.ndarray, strides: tuple[int, int]) -> np.ndarray:
    if field.datatype not in _TYPES:
        raise ValueError(f"field {field.name!r} has the unknown datatype {field.datatype}")
    native = np.dtype(_TYPES[field.datatype])
    count = max(field.count, 1)  # some drivers leave it at 0
    end = field.offset + count * native.itemsize
    if end > message.point_step:
        raise ValueError(f"field {field.name!r} ends at byte {end}, past the point_step of {message.point_step}")
    stored = native.newbyteorder(">" if message.is_bigendian else "<")
    shape = (message.height, message.width, count)
    view: np.ndarray = np.ndarray(shape, stored, data, field.offset, (*strides, native.itemsize))
    return view.astype(native, copy=False).reshape((-1, count) if count > 1 else -1)


def _writable(values: np.ndarray) -> np.ndarray:
    if values.dtype in _DATATYPES:
        return values
    return values.astype(np.uint8 if values.dtype == bool else np.float64)
