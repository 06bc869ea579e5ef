"""The CPU's back end: a step is traced once for each architecture, and then runs without torch."""

import os

# From 1.29, ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
