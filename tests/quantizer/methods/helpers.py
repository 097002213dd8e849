"""Short ways to ask for a variant, and to read one as a device would."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from fatbit.graph import open_session
from fatbit.schemas.variants import Recipe


def recipe(method, **settings):
    """Those of the settings that are not a recipe's own fields are its options."""
    fields = {name: settings.pop(name) for name in [*settings] if name in Recipe.model_fields}
    return Recipe(method=method, options=settings, **fields)


def widths(variant):
    return [layer.weight_bits for layer in variant.report.layers]


def unpacked(variant):
    """The tensors of the packed file, by name."""
    content, tensors = np.frombuffer(variant.packed(), np.uint8), {}
    for entry in variant.packed_layout()["tensors"]:
        count, dtype = int(np.prod(entry["shape"])), np.dtype(entry["dtype"])
        bits = np.unpackbits(content[entry["offset"] :], count=count * entry["bits"], bitorder="little")
        whole = np.pad(bits.reshape(count, -1), ((0, 0), (0, 8 * dtype.itemsize - entry["bits"])))
        tensors[entry["name"]] = np.packbits(whole, axis=1, bitorder="little").view(dtype).reshape(entry["shape"])
    return tensors


def layer_runs(variant, x):
    """For each layer: its node, its stored form, and the weight, input and output that ONNX Runtime gives it."""
    model = onnx.load_from_string(variant.onnx)
    stored = {weight["result"]: weight for weight in variant.packed_layout()["weights"]}
    nodes = [node for node in model.graph.node if node.op_type in ("Conv", "Gemm")]
    names = [*{name for node in nodes for name in (*node.input[:2], node.output[0])}]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    values = dict(zip(names, open_session(model).run(names, {"x": x}), strict=True))
    return [(n, stored[n.input[1]], values[n.input[1]], values[n.input[0]], values[n.output[0]]) for n in nodes]


def untrained(sample_shape, *layers, batch="n"):
    """A network with a ReLU between layers: (rows, channels, 3, 3) is a padded convolution, (rows, columns) dense."""
    random, nodes, stored, tensor = np.random.default_rng(0), [], [], "x"
    for number, shape in enumerate(layers):
        stored.append(numpy_helper.from_array(random.normal(0, 0.1, shape).astype(np.float32), f"w{number}"))
        if number:
            nodes.append(helper.make_node("Relu", [tensor], [tensor := f"relu{number}"]))
        if len(shape) == 4:
            nodes.append(helper.make_node("Conv", [tensor, f"w{number}"], [tensor := f"y{number}"], pads=[1] * 4))
        else:
            nodes.append(helper.make_node("Flatten", [tensor], [tensor := f"flat{number}"]))
            nodes.append(helper.make_node("Gemm", [tensor, f"w{number}"], [tensor := f"y{number}"], transB=1))
    ends = (("x", sample_shape), (tensor, layers[-1][:1]))
    ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [batch, *shape]) for name, shape in ends]
    graph = helper.make_graph(nodes, "untrained", ends[:1], ends[1:], stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
