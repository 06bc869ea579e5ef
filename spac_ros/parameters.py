"""`NodeSettings` as ROS parameters."""

import array
from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from spac_core.live.settings import READ_ON_ACTIVATION, NodeSettings


def declare_settings(node: Node) -> NodeSettings:
    """Raises rclpy's ParameterException or a ValueError, which name the parameter, if a value is not allowed."""
    declared = [
        node.declare_parameter(name, schema["default"], _describe(name, schema))
        for name, schema in NodeSettings.model_json_schema()["properties"].items()
    ]
    return updated(NodeSettings(), declared)


def updated(settings: NodeSettings, parameters: Iterable[Parameter]) -> NodeSettings:
    """Raises ValueError if a value is not allowed."""
    changes = {
        parameter.name: list(parameter.value) if isinstance(parameter.value, array.array) else parameter.value
        for parameter in parameters
        if parameter.name in NodeSettings.model_fields
    }
    try:
        return NodeSettings.model_validate(dict(settings) | changes, strict=True)
    except ValidationError as error:
        faults = (f"{fault['loc'][0]} cannot be {fault['input']!r}: {fault['msg']}" for fault in error.errors())
        raise ValueError("; ".join(faults)) from None


def _describe(name: str, schema: dict[str, Any]) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=schema["description"], read_only=name == "autostart")
    if name in READ_ON_ACTIVATION:
        descriptor.description += " Read on activation."
    if schema["type"] == "integer":
        descriptor.integer_range = [IntegerRange(from_value=schema["minimum"], to_value=schema["maximum"], step=1)]
    elif schema["type"] == "number":
        descriptor.dynamic_typing = True  # so that 1 will do for 1.0
        low, high = float(schema["minimum"]), float(schema["maximum"])
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif schema["type"] == "array":
        descriptor.dynamic_typing = True
    else:
        descriptor.additional_constraints = " | ".join(schema.get("enum", [])) or schema.get("pattern", "")
    return descriptor
