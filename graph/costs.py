"""What one operator costs, in multiply-accumulates."""

from math import prod
from typing import Any

import onnx

from .trace import Call

CONVOLUTIONS = {"Conv", "ConvInteger", "QLinearConv", "FusedConv"}
MATRIX_PRODUCTS = {"MatMul", "MatMulInteger", "QLinearMatMul", "MatMulNBits", "DynamicQuantizeMatMul", "FusedMatMul"}
RECURRENT = {"LSTM", "GRU", "RNN"}
LAYERS = CONVOLUTIONS | MATRIX_PRODUCTS | RECURRENT | {"ConvTranspose", "Gemm", "QGemm", "Einsum", "Attention"}
VIEWS = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Dropout"}


def attribute(node: onnx.NodeProto, name: str, default: Any = None) -> Any:
    return next((onnx.helper.get_attribute_value(a) for a in node.attribute if a.name == name), default)


def weight_shape(convolution: Call) -> tuple[int, ...]:
    return convolution.inputs[3 if convolution.node.op_type == "QLinearConv" else 1]


def macs(call: Call) -> int:
    """Multiply-accumulates in convolutions, matrix products and recurrent layers, as published counts have them."""
    operator, inputs, outputs = call.node.op_type, call.inputs, call.outputs
    if operator in CONVOLUTIONS:
        return prod(outputs[0]) * prod(weight_shape(call)[1:])
    if operator == "ConvTranspose":
        return prod(inputs[0]) * prod(inputs[1][1:])
    if operator in MATRIX_PRODUCTS:
        return prod(outputs[0]) * inputs[0][-1]
    if operator in ("Gemm", "QGemm"):
        return prod(inputs[0]) * outputs[0][1]
    if operator in RECURRENT:
        return prod(inputs[0][:2]) * (prod(inputs[1]) + prod(inputs[2]))
    if operator == "Attention" and not call.node.domain:
        return (prod(inputs[0]) + prod(outputs[0])) * inputs[1][-2]
    if operator == "Einsum" and len(inputs) > 1:
        return _einsum_macs(call)
    return 0


def _einsum_macs(call: Call) -> int:
    """One for each combination of the indices."""
    equation = attribute(call.node, "equation").decode()
    lengths: dict[str, int] = {}
    for term, shape in zip(equation.replace(" ", "").split("->")[0].split(","), call.inputs, strict=True):
        before, _, after = term.partition("...")
        end = len(shape) - len(after)
        axes = (*shape[: len(before)], prod(shape[len(before) : end]), *shape[end:])
        for index, length in zip(f"{before}.{after}", axes, strict=True):
            lengths[index] = max(length, lengths.get(index, 1))
    return prod(lengths.values())
