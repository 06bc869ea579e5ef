"""Building rclpy messages for the codecs in `spac_core.io`."""

import array
from functools import cache
from typing import Any

from rosidl_runtime_py.utilities import get_message

_message_type = cache(get_message)


def make(type_name: str, **fields: Any) -> Any:
    if "data" in fields:  # rclpy checks any other sequence byte by byte
        data = array.array("B")
        data.frombytes(fields["data"].data)
        fields["data"] = data
    return _message_type(type_name)(**fields)
