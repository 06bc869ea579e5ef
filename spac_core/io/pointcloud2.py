"""The sensor_msgs/PointCloud2 codec, for messages of rclpy and of rosbags alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spac_core.io.cloud import Cloud

Make = Callable[..., Any]
"""`make("sensor_msgs/msg/PointField", name="x", ...)` builds a message; fields left out take their defaults."""

# PointField's datatypes. 9 to 11 are newer than Jazzy, so they are read but never written.
_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8", 9: "i8", 10: "u8", 11: "?"}
_DATATYPES = {np.dtype(code): datatype for datatype, code in _TYPES.items() if datatype <= 8}


def decode(message: Any, keep_missing: bool = False) -> Cloud:
    """The message's points in row order, less the missing returns whatever `is_dense` claims.

    Raises ValueError, before allocating anything, if the message does not describe its own data.
    """
    if message.width * message.height == 0:
        return Cloud(np.empty((0, 3), np.float32))
    data = np.frombuffer(message.data, np.uint8)
    strides = (_row_step(message, len(data)), message.point_step)
    columns: dict[str, np.ndarray] = {}
    for field in message.fields:
        if field.name not in ("", "_", *columns):  # PCL names its padding "_"
            columns[field.name] = _column(message, field, data, strides)
    cloud = Cloud.from_columns(columns)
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
        fields.append(make("sensor_msgs/msg/PointField", name=name, offset=offset, datatype=datatype, count=count))
    return make(
        "sensor_msgs/msg/PointCloud2",
        header=header,
        height=1,
        width=len(cloud),
        fields=fields,
        point_step=layout.itemsize,
        row_step=records.nbytes,
        data=records.view(np.uint8),
        is_dense=bool(np.isfinite(cloud.points).all()),
    )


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
