"""Who reads what in a graph, and which tensors depend on the sample."""

from collections.abc import Iterator

import onnx

QUANTIZATION_MARKS = {"QuantizeLinear", "DequantizeLinear"}
SHAPE_READERS = {"Shape", "Size"}


def real_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """The inputs that a caller must feed. Old exporters list the weights as inputs too."""
    weights = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in weights]


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.type == onnx.AttributeProto.GRAPH]


def all_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for body in subgraphs(node):
            yield from all_graphs(body)


def all_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The graph's nodes, then those of its loops and branches."""
    return [node for part in all_graphs(graph) for node in part.node]


def reads(node: onnx.NodeProto) -> list[str]:
    """A node's inputs, and whatever its loop bodies and branches read."""
    inner = [name for body in subgraphs(node) for child in body.node for name in reads(child)]
    returned = [value.name for body in subgraphs(node) for value in body.output]
    return [name for name in (*node.input, *inner, *returned) if name]


def activations(graph: onnx.GraphProto) -> set[str]:
    """The tensors whose values depend on the sample. The rest are weights, or arithmetic on shapes."""
    varying = {value.name for part in all_graphs(graph) for value in real_inputs(part)}
    for node in all_nodes(graph):
        if node.op_type not in SHAPE_READERS and varying.intersection(reads(node)):
            varying.update(filter(None, node.output))
    return varying


def constants(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    """Every stored tensor, by the name under which it is read."""
    stored = {tensor.name: tensor for part in all_graphs(graph) for tensor in part.initializer}
    nodes = [node for node in all_nodes(graph) if node.op_type == "Constant"]
    return stored | {node.output[0]: a.t for node in nodes for a in node.attribute if a.name == "value"}
