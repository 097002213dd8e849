"""Small random networks that between them do every kind of work, for timing a machine."""

from collections.abc import Callable
from math import prod, sqrt
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET, IR_VERSION = 20, 9
MOST_MACS = 300e6
MOST_ELEMENTS = 2**20
ACTIVATION_SCALE = 0.05


class Tensor(NamedTuple):
    name: str
    shape: tuple[int, ...]


class Builder:
    """Collects nodes. With `int8` it marks layers for integer kernels, as a quantized variant does."""

    def __init__(self, seed: int, int8: bool) -> None:
        self._random, self._int8 = np.random.default_rng(seed), int8
        self._nodes: list[onnx.NodeProto] = []
        self._stored: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._marked: set[str] = set()
        self.macs = 0

    def pick(self, *choices: Any) -> Any:
        return choices[self._random.integers(len(choices))]

    def input(self, *shape: int) -> Tensor:
        self._inputs.append(helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape))
        return Tensor("x", shape)

    def constant(self, values: Any, dtype: type = np.int64) -> str:
        self._stored.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self._stored)}"))
        return self._stored[-1].name

    def noise(self, *shape: int, fan_in: int = 1) -> str:
        return self.constant(np.resize(np.sin(np.arange(997) ** 2.0), shape) * sqrt(2 / fan_in), np.float32)

    def node(self, operator: str, *inputs: Tensor | str, shape: tuple[int, ...] = (), **attributes: Any) -> Tensor:
        """One operator. Its output is shaped like its first input, unless `shape` says otherwise."""
        names = [given.name if isinstance(given, Tensor) else given for given in inputs]
        self._nodes.append(helper.make_node(operator, names, [f"t{len(self._nodes)}"], **attributes))
        return Tensor(self._nodes[-1].output[0], shape or getattr(inputs[0], "shape", ()))

    def mark(self, x: Tensor) -> Tensor:
        if not self._int8 or x.name in self._marked:
            return x
        grid = self.constant(ACTIVATION_SCALE, np.float32), self.constant(0, np.uint8)
        marked = self.node("DequantizeLinear", self.node("QuantizeLinear", x, *grid), *grid)
        self._marked.add(marked.name)
        return marked

    def weights(self, *shape: int, fan_in: int) -> tuple[str, str]:
        """A layer's weights and bias."""
        if not self._int8:
            return self.noise(*shape, fan_in=fan_in), self.noise(shape[0])
        scale = 1 / (32 * sqrt(fan_in))
        codes = self.constant(np.resize(np.arange(997) % 127 - 63, shape), np.int8), self.constant(scale, np.float32)
        bias = self.constant(np.ones(shape[0]), np.int32), self.constant(scale * ACTIVATION_SCALE, np.float32)
        return self.node("DequantizeLinear", *codes, self.constant(0, np.int8)).name, self.node(
            "DequantizeLinear", *bias
        ).name

    def conv(self, x: Tensor, filters: int, window: int = 1, stride: int = 1, groups: int = 1) -> Tensor:
        _, channels, *sides = x.shape
        kernel = (channels // groups, *[window] * len(sides))
        shape = (1, filters, *(-(-side // stride) for side in sides))
        self.macs += prod(shape) * prod(kernel)
        layout = {"pads": [window // 2] * 2 * len(sides), "strides": [stride] * len(sides), "group": groups}
        y = self.node("Conv", self.mark(x), *self.weights(filters, *kernel, fan_in=prod(kernel)), shape=shape, **layout)
        return self.mark(self.node("Relu", y))

    def dense(self, x: Tensor, units: int) -> Tensor:
        *rows, depth = x.shape
        self.macs += prod(x.shape) * units
        if len(rows) == 1:
            weights = self.weights(units, depth, fan_in=depth)
            return self.mark(self.node("Gemm", self.mark(x), *weights, shape=(*rows, units), transB=1))
        product = self.node("MatMul", self.mark(x), self.weights(depth, units, fan_in=depth)[0], shape=(*rows, units))
        return self.node("Add", self.mark(product), self.noise(units))

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return self.node("Reshape", x, self.constant(shape), shape=shape)

    def transpose(self, x: Tensor, *order: int) -> Tensor:
        return self.node("Transpose", x, shape=tuple(x.shape[axis] for axis in order), perm=order)

    def model(self, output: Tensor) -> onnx.ModelProto:
        result = helper.make_tensor_value_info(output.name, onnx.TensorProto.FLOAT, output.shape)
        graph = helper.make_graph(self._nodes, "probe", self._inputs, [result], self._stored)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


Block = Callable[[Builder, Tensor], Tensor]


def probe(number: int, int8: bool = False) -> onnx.ModelProto:
    """The network with that number: a chain of blocks of one family. Its int8 twin has the same layers."""
    b = Builder(number, int8)
    start, blocks = FAMILIES[number % len(FAMILIES)]
    x, favourites = start(b), [b.pick(*blocks) for _ in range(2)]
    for _ in range(b.pick(1, 2, 4, 8, 12)):
        x = b.pick(*favourites)(b, x)
        if b.macs > MOST_MACS or prod(x.shape) > MOST_ELEMENTS:
            break
    return b.model(x)


def _picture(b: Builder) -> Tensor:
    side = b.pick(16, 28, 32, 48, 64, 96, 160, 224)
    return b.conv(
        b.input(1, b.pick(1, 3, 3), side, side), b.pick(8, 16, 24, 32, 64), b.pick(3, 3, 5, 7), 1 + (side > 40)
    )


def _features(b: Builder) -> Tensor:
    channels = b.pick(8, 16, 24, 32, 48, 64, 96, 128, 256, 512)
    side = b.pick(*(side for side in (3, 5, 7, 10, 14, 20, 28, 40, 56, 80) if side * channels <= 4096))
    return b.input(1, channels, side, side)


def _plain(b: Builder, x: Tensor) -> Tensor:
    stride = b.pick(1, 1, 2) if x.shape[1] <= 256 else 1
    return b.conv(x, x.shape[1] * stride, b.pick(3, 3, 3, 1, 5 if x.shape[1] < 64 else 3), stride)


def _residual(b: Builder, x: Tensor) -> Tensor:
    y = b.conv(b.conv(x, x.shape[1], 3), x.shape[1], b.pick(1, 3))
    return b.mark(b.node("Relu", b.node("Add", y, b.mark(x))))


def _separable(b: Builder, x: Tensor) -> Tensor:
    wide = b.conv(x, x.shape[1] * 4) if b.pick(True, False) else x
    filtered = b.conv(wide, wide.shape[1], b.pick(3, 3, 5), b.pick(1, 1, 2), groups=wide.shape[1])
    return b.conv(filtered, x.shape[1])


def _irregular(b: Builder, x: Tensor) -> Tensor:
    narrow = b.conv(x, b.pick(10, 18, 58))
    return b.conv(b.conv(narrow, narrow.shape[1], 3, groups=b.pick(1, 2, narrow.shape[1])), x.shape[1])


def _gated(b: Builder, x: Tensor) -> Tensor:
    y = b.conv(x, x.shape[1])
    pooled = b.node("GlobalAveragePool", y, shape=(1, x.shape[1], 1, 1)) if b.pick(True, False) else y
    return b.node("Mul", y, b.node("Sigmoid", pooled))


def _pooled(b: Builder, x: Tensor) -> Tensor:
    window, stride = b.pick((2, 2), (3, 2), (3, 1))
    shape = (*x.shape[:2], *(-(-side // stride) for side in x.shape[2:]))
    layout = {"kernel_shape": [window] * 2, "strides": [stride] * 2, "auto_pad": "SAME_UPPER"}
    return b.mark(b.node(b.pick("MaxPool", "MaxPool", "AveragePool"), b.conv(x, x.shape[1]), shape=shape, **layout))


def _enlarged(b: Builder, x: Tensor) -> Tensor:
    _, channels, height, width = x.shape
    shape = (1, channels, 2 * height, 2 * width)
    if b.pick(True, False):
        return b.conv(b.node("Resize", x, "", b.constant([1, 1, 2, 2], np.float32), shape=shape), 16)
    groups = b.pick(1, 2, channels)
    b.macs += prod(shape) * channels // groups
    weights = b.noise(channels, channels // groups, 2, 2, fan_in=channels)
    return b.node("ConvTranspose", x, weights, shape=shape, strides=[2, 2], group=groups)


def _shuffled(b: Builder, x: Tensor) -> Tensor:
    _, channels, height, width = x.shape
    joined = b.node("Concat", x, b.conv(x, channels), axis=1)
    mixed = b.reshape(
        b.transpose(b.reshape(joined, 1, 2, channels, height, width), 0, 2, 1, 3, 4), 1, -1, height, width
    )
    return b.node("Slice", mixed, *(b.constant([value]) for value in (0, channels, 1)), shape=x.shape)


def _vector(b: Builder) -> Tensor:
    return b.input(1, b.pick(16, 64, 256, 1024))


def _perceptron(b: Builder, x: Tensor) -> Tensor:
    return b.node("Relu", b.dense(x, b.pick(16, x.shape[1], x.shape[1], min(2048, 4 * x.shape[1]))))


def _sequence(b: Builder) -> Tensor:
    return b.input(1, b.pick(2, 8, 16, 64, 128, 200), b.pick(8, 16, 32, 64, 128, 384, 768))


def _attention(b: Builder, x: Tensor) -> Tensor:
    _, length, depth = x.shape
    heads = max(2, depth // 64)
    query, key, value = (b.reshape(b.dense(x, depth), 1, length, heads, depth // heads) for _ in range(3))
    scores = b.node("MatMul", b.transpose(query, 0, 2, 1, 3), b.transpose(key, 0, 2, 3, 1))
    weights = b.node("Softmax", b.node("Mul", scores, b.constant(1 / depth, np.float32)))
    mixed = b.transpose(b.node("MatMul", weights, b.transpose(value, 0, 2, 1, 3)), 0, 2, 1, 3)
    return _normalized(b, b.node("Add", x, b.reshape(mixed, *x.shape)))


def _feed_forward(b: Builder, x: Tensor) -> Tensor:
    return _normalized(b, b.dense(b.node("Gelu", b.dense(x, 4 * x.shape[2])), x.shape[2]))


def _normalized(b: Builder, x: Tensor) -> Tensor:
    return b.node("LayerNormalization", x, b.noise(x.shape[-1]), b.noise(x.shape[-1]))


def _recurrent(b: Builder, x: Tensor) -> Tensor:
    _, length, depth = x.shape
    (operator, gates), units = b.pick(("LSTM", 4), ("GRU", 3)), b.pick(8, 16, 64, 128, 256)
    b.macs += 4 * length * gates * units * (depth + units)  # A step at a time is several times slower.
    weights = [b.noise(1, gates * units, size, fan_in=4 * size) for size in (depth, units)]
    return b.reshape(b.node(operator, b.reshape(x, length, 1, depth), *weights, hidden_size=units), 1, length, units)


def _temporal(b: Builder, x: Tensor) -> Tensor:
    return b.conv(x, b.pick(1, 8, 36, x.shape[1]), b.pick(3, 9, 65))


def _arithmetic(b: Builder, x: Tensor) -> Tensor:
    y = b.node(b.pick("Mul", "Add", "Sub", "Max"), x, b.pick(x, b.noise(x.shape[-1]), b.noise(1)))
    return b.node(b.pick("Tanh", "Sigmoid", "Softmax", "Abs"), y)


def _centred(b: Builder, x: Tensor) -> Tensor:
    return b.node("Sub", x, b.node("ReduceMean", x, b.constant([b.pick(1, -1)])))


def _rearranged(b: Builder, x: Tensor) -> Tensor:
    if b.pick(True, False):
        axes = range(1, len(x.shape))
        order = b.pick((*axes[1:], 1), (axes[-1], *axes[:-1]), (2, 1, *axes[2:]))
        return b.reshape(b.transpose(x, 0, *order), *x.shape)  # Reshaped, so that no two transposes cancel.
    return b.node("Gather", x, b.constant(np.arange(x.shape[1])[::-1]), axis=1)


def _copied(b: Builder, x: Tensor) -> Tensor:
    axis = b.pick(1, len(x.shape) - 1)
    doubled = b.node("Concat", x, b.reshape(b.node("Neg", b.reshape(x, 1, -1)), *x.shape), axis=axis)
    return b.node("Slice", doubled, *(b.constant([value]) for value in (1, x.shape[axis] + 1, axis)))


CONVOLUTIONAL = (_plain, _plain, _residual, _separable, _separable, _irregular, _gated, _pooled, _enlarged, _shuffled)
UNWEIGHTED = (_arithmetic, _centred, _rearranged, _copied, _normalized)
FAMILIES: list[tuple[Callable[[Builder], Tensor], tuple[Block, ...]]] = [
    (_picture, CONVOLUTIONAL),
    (_features, CONVOLUTIONAL),
    (_features, CONVOLUTIONAL),
    (_features, UNWEIGHTED),
    (_vector, (_perceptron, _perceptron, _arithmetic)),
    (_sequence, (_attention, _feed_forward, _temporal, _recurrent)),
    (_sequence, (_recurrent, _recurrent, *UNWEIGHTED)),
]
