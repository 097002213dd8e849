"""A model's work, sorted into kinds that a CPU or GPU does at different speeds.

`fatbit profile` fits a rate to each term, named `kind.measure`. Some terms are rival descriptions of the same work,
such as MACs with the channels padded to blocks of 8 or of 16; the fit finds which of them a machine obeys.
"""

from collections import Counter
from collections.abc import Iterator
from math import ceil, prod

from .costs import CONVOLUTIONS, MATRIX_PRODUCTS, RECURRENT, VIEWS, attribute, macs, weight_shape
from .structure import QUANTIZATION_MARKS
from .trace import Call

KINDS = {
    "view": VIEWS,
    "transpose": {"Transpose", "DepthToSpace", "SpaceToDepth"},
    "copy": {"Concat", "Split", "Slice", "Pad", "Expand", "Tile", "Cast", "ScatterND"},
    "gather": {"Gather", "GatherND", "GatherElements"},
    "curve": {"Sigmoid", "Tanh", "Erf", "Gelu", "Exp", "Log", "Pow", "Softplus", "Elu", "Mish", "Sin", "Cos"},
    "softmax": {"Softmax", "LogSoftmax"},
    "norm": {"LayerNormalization", "InstanceNormalization", "RMSNormalization", "LpNormalization", "LRN"},
    "pool": {"MaxPool", "AveragePool"},
    "reduce": {"GlobalAveragePool", "GlobalMaxPool", "ArgMax", *(f"Reduce{s}" for s in ("Mean", "Sum", "Max", "Min"))},
    "resize": {"Resize", "Upsample"},
}
KIND_OF = {operator: kind for kind, operators in KINDS.items() for operator in operators}
FUSED_INTO_A_LAYER = {"Relu", "Clip", "LeakyRelu", "HardSigmoid", "BatchNormalization", "Add"}
# Convolutions keep channels in blocks. These operators can follow suit, and all others need the data reordered.
KEEP_BLOCKS = {"Add", "Mul", "Relu", "Sigmoid", "Tanh", "Concat", "Resize", "GlobalAveragePool", *KINDS["pool"]}
CACHED_ELEMENTS = (2**17, 2**22)  # About what the second and third caches of a core hold.
STEM_CHANNELS = 8

Terms = Iterator[tuple[str, float]]


def work(calls: list[Call], varying: set[str], parameters: int, samples: int) -> dict[str, float]:
    """The terms for one sample, from the calls of a run on `samples` of them."""
    total: Counter[str] = Counter()
    layer_outputs: set[str] = set()
    blocked: set[str] = set()
    for call in calls:
        node = call.node
        if node.input and not varying.intersection(node.output):
            continue  # Folded into a constant before anything runs.
        is_fused = node.op_type in FUSED_INTO_A_LAYER and bool(layer_outputs.intersection(node.input))
        is_free = is_fused or node.op_type in QUANTIZATION_MARKS
        terms = {} if is_free else dict(_terms(call))
        takes_blocks = any(term.endswith(".macs_by_8") for term in terms)
        follows = (is_free or node.op_type in KEEP_BLOCKS) and bool(blocked.intersection(node.input))
        if takes_blocks or follows:
            blocked.update(node.output)
        shapes = call.shapes()
        changing = [name for name in node.input if name in varying and (name in blocked) != (takes_blocks or follows)]
        terms["reorder.elements"] = sum(prod(shapes.get(name, ())) for name in changing)
        if macs(call) or (is_free and layer_outputs.intersection(node.input)):
            layer_outputs.update(node.output)
        if node.op_type == "Gather" and node.input and node.input[0] not in varying:
            parameters -= prod(call.inputs[0])  # Only a few rows of an embedding are read.
        total.update(terms)
    uncached = {f"weights.over_{size}": max(0, parameters - size) for size in CACHED_ELEMENTS}
    return {term: amount for term, amount in ({t: a / samples for t, a in total.items()} | uncached).items() if amount}


def _terms(call: Call) -> Terms:
    operator = call.node.op_type
    measures: dict[str, float]
    read, written = (sum(map(prod, shapes)) for shapes in (call.inputs[:1], call.outputs))
    if operator in CONVOLUTIONS:
        kind, measures = _convolution(call)
    elif operator in MATRIX_PRODUCTS or operator in ("Gemm", "QGemm", "Einsum", "Attention"):
        rows = written // max(1, call.outputs[0][-1]) if call.outputs[0] else 1
        kind = "vector" if rows == 1 else "matrix"
        measures = {"macs": macs(call), "macs_a_row": macs(call) / max(1, rows), "read": read}
        measures["products"] = prod(call.inputs[1][:-2]) if len(call.inputs) > 1 else 1
    elif operator in RECURRENT:
        directions, gates = call.inputs[1][:2]
        steps = call.inputs[0][0] * directions
        kind, written = operator.lower().replace("rnn", "gru"), 0
        measures = {"macs": macs(call), "steps": steps, "gates": steps * gates * call.inputs[0][1]}
        measures["looped_macs"] = call.inputs[0][0] * prod(call.inputs[2])
    elif operator == "ConvTranspose":
        kind, measures = "deconvolution", {"macs": macs(call), "patches": macs(call) / call.inputs[0][1]}
        measures["groups"] = attribute(call.node, "group", 1)
    else:
        kind = KIND_OF.get(operator, "simple")
        measures = {"read": read} if kind in ("pool", "reduce") else {}
        if kind == "pool":
            measures["windows"] = written * prod(attribute(call.node, "kernel_shape", ()))
        elif operator == "Transpose":
            order = attribute(call.node, "perm", [-1])
            measures["scattered"] = written if order[-1] != len(order) - 1 else 0
        if kind != "view" and call.outputs and call.outputs[0]:
            measures["rows"] = written / max(1, call.outputs[0][-1])
    for measure, amount in (measures | {"calls": 1, "written": written}).items():
        yield f"{kind}.{measure}", amount
    if kind != "view":
        yield "activations.uncached", max(0, read + written - CACHED_ELEMENTS[0])


def _convolution(call: Call) -> tuple[str, dict[str, float]]:
    filters, depth, *window = weight_shape(call)
    groups, width = attribute(call.node, "group", 1), call.outputs[0][-1]
    read, taps = prod(call.inputs[0]), prod(call.outputs[0]) // max(1, filters) * prod(window)
    measures: dict[str, float] = {"macs": macs(call), "read": read, "weights": filters * depth * prod(window)}
    patches = {"patches": taps * depth * groups}
    if groups > 1:
        kind = "depthwise" if depth == 1 and filters == groups and groups % 4 == 0 else None
    else:
        kind = "stem" if depth < STEM_CHANNELS else None if depth % 4 else "full" if prod(window) > 1 else "pointwise"
    if kind is None or len(window) != 2:  # Done as a matrix product over unrolled patches.
        return "unrolled", measures | patches | {"groups": groups}
    for block in (8, 16):
        padded_depth = depth if kind in ("stem", "depthwise") else ceil(depth / block) * block
        measures[f"macs_by_{block}"] = taps * padded_depth * ceil(filters / block) * block
    # A row's ends, where the window overhangs, miss the fast loop; so do filters that leave registers idle.
    measures["edge_macs"] = measures["macs_by_8"] * min(1, max(1, window[-1] - 1) / max(1, width))
    measures["narrow_macs"] = measures["macs_by_8"] / min(4, ceil(filters / 8) or 1)
    return kind, measures | patches
