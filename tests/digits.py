"""A real classifier and its data, quick enough to make for a test."""

import warnings

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier


def write_digits(folder, hidden=(96, 96, 48), name="digits"):
    """Writes NAME.onnx, with about 20 KiB of 8-bit weights by default, and digits.npz."""
    pixels, labels = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(labels))
    x, y = (pixels[order] / 16).astype(np.float32), labels[order]
    np.savez(folder / "digits.npz", x_train=x[:1400], y_train=y[:1400], x_test=x[1400:], y_test=y[1400:])
    with warnings.catch_warnings(action="ignore"):  # that it has not converged
        fitted = MLPClassifier(hidden, learning_rate_init=0.01, max_iter=15, random_state=0).fit(x[:1400], y[:1400])
    nodes, stored, tensor = [], [], "x"
    for layer, (weights, bias) in enumerate(zip(fitted.coefs_, fitted.intercepts_, strict=True)):
        stored += [numpy_helper.from_array(weights, f"w{layer}"), numpy_helper.from_array(bias, f"b{layer}")]
        if layer:
            nodes.append(helper.make_node("Relu", [tensor], [tensor := f"relu{layer}"]))
        nodes.append(helper.make_node("Gemm", [tensor, f"w{layer}", f"b{layer}"], [tensor := f"dense{layer}"]))
    ends = [helper.make_tensor_value_info(n, TensorProto.FLOAT, ["n", size]) for n, size in (("x", 64), (tensor, 10))]
    graph = helper.make_graph(nodes, name, ends[:1], ends[1:], stored)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), folder / f"{name}.onnx"
    )
