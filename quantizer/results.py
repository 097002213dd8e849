"""What comes of a recipe: a variant's file, its report and its other exports."""

from dataclasses import dataclass, field
from typing import Any

from ..schemas.variants import VariantReport


@dataclass(frozen=True)
class Quantized:
    onnx: bytes = field(repr=False)
    report: VariantReport

    def qonnx(self) -> bytes:
        """The same variant for FINN and hls4ml."""
        from .exports import to_qonnx

        return to_qonnx(self.onnx)

    def packed(self) -> bytes:
        """The bit-packed weights, `report.weight_kib` in size."""
        from .exports import to_packed

        return to_packed(self.onnx)

    def packed_layout(self) -> dict[str, Any]:
        """Where each tensor lies in `packed()`."""
        from .exports import packed_layout

        return packed_layout(self.onnx)
