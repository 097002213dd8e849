"""The interpreter against ONNX's own node tests."""

import importlib
import pkgutil
import warnings
from collections import defaultdict

import numpy as np
import onnx
import onnx.backend.test.case.node as node_tests
import pytest
import torch

from fatbit.quantizer.network.operators import OPERATORS
from fatbit.quantizer.network.steps import Step, as_array, as_tensor


class Refused(Exception):
    pass


@pytest.fixture(scope="module")
def cases():
    """By operator. Importing a module of ONNX's generates its cases, so only those wanted are imported."""
    wanted = {name.lower() for name in OPERATORS} | {"batchnorm", "instancenorm", "rangeop"}
    with warnings.catch_warnings(action="ignore"):
        for module in pkgutil.iter_modules(node_tests.__path__):
            if module.name.replace("_", "") in wanted:
                importlib.import_module(f"{node_tests.__name__}.{module.name}")
    found = defaultdict(list)
    for case in node_tests._NodeTestCases:
        node, *others = case.model.graph.node
        if not others and (case.model.opset_import[0].version >= 13 or node.op_type in ("And", "Not")):
            found[node.op_type].append(case)
    return found


def refuse(step, values):
    raise Refused


def as_numpy(value):
    return onnx.numpy_helper.to_array(value) if hasattr(value, "raw_data") else np.asarray(value)


@pytest.mark.parametrize("operator", OPERATORS)
def test_torch_gives_the_right_answer_or_leaves_the_node_to_onnx_runtime(operator, cases, monkeypatch):
    monkeypatch.setattr(Step, "_in_onnx_runtime", refuse)
    answered = 0
    for case in cases[operator]:
        graph, (inputs, expected) = case.model.graph, case.data_sets[0]
        if any(value is None or isinstance(value, list) for value in inputs):
            continue
        if operator == "LayerNormalization":  # Its other outputs serve only for training.
            del graph.node[0].output[1:], graph.output[1:]
            expected = expected[:1]
        feed = {value.name: as_tensor(as_numpy(x)) for value, x in zip(graph.input, inputs, strict=True)}
        try:
            results = Step(graph.node[0], case.model)(feed)
        except Refused:
            continue
        answered += 1
        for value, right in zip(graph.output, map(as_numpy, expected), strict=True):
            result = as_array(results[value.name])
            assert (result.shape, result.dtype) == (right.shape, right.dtype), case.name
            np.testing.assert_allclose(result, right, rtol=2e-3, atol=1e-4, err_msg=case.name)
    assert answered


def test_what_torch_lacks_is_run_by_onnx_runtime():
    node = onnx.helper.make_node("TopK", ["x", "k"], ["values", "places"])
    model = onnx.ModelProto(ir_version=8, opset_import=[{"version": 17}])
    results = Step(node, model)({"x": torch.tensor([1.0, 5, 3]), "k": torch.tensor([2])})
    assert results["places"].tolist() == [1, 2]
