"""The files that a variant is written as. QONNX and the packed weights come from its ONNX file, without torch."""

from .packed import packed_layout, to_packed
from .qonnx import to_qonnx

__all__ = ["packed_layout", "to_packed", "to_qonnx"]
