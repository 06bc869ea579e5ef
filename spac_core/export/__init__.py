"""Writing a model as one ONNX graph, for TensorRT and other runtimes."""

from spac_core.export.write import Agreement, export_onnx

__all__ = ["Agreement", "export_onnx"]
