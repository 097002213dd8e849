"""Small models for the tests, written in ONNX's text form."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper


def parsed(graph, opset=20, **weights):
    """`weights` gives each initializer as an array, or as the shape of a random one."""
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> {graph}')
    random = np.random.default_rng(0)
    for name, given in weights.items():
        values = random.normal(size=given).astype(np.float32) if isinstance(given, tuple) else given
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return model


def small_cnn():
    return parsed(
        """g (float[N,3,8,8] x) => (float[N,10] y) {
            a = Conv<pads=[1,1,1,1]>(x, w1, b1)
            b = Relu(a)
            c = GlobalAveragePool(b)
            d = Flatten(c)
            y = Gemm<transB=1>(d, w2)
        }""",
        w1=(4, 3, 3, 3),
        b1=(4,),
        w2=(10, 4),
    )
