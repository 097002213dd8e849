import json

import numpy as np
import pytest

from fatbit.graph import describe, trace
from fatbit.hw_profiles.probes import probe
from fatbit.schemas import InputError
from tests.graph.models import parsed, small_cnn


def test_a_small_cnn_by_hand():
    facts = describe(small_cnn())
    assert (facts.macs, facts.parameters) == (4 * 8 * 8 * 27 + 40, 108 + 4 + 40)
    assert facts.peak_activations == 3 * 64 + 4 * 64
    assert (facts.input_bytes, facts.output_bytes, facts.batch_size) == (768, 40, None)
    assert facts.operators == ("Conv", "Flatten", "Gemm", "GlobalAveragePool", "Relu")
    assert (facts.inputs[0].shape, facts.outputs[0].sample_shape) == ((None, 3, 8, 8), (10,))
    assert facts.work["stem.macs"] == 4 * 8 * 8 * 27


@pytest.mark.parametrize(
    ("x", "node", "weights", "macs"),
    [
        ("1,8,6,6", "Conv<group=8>(x, w)", {"w": (8, 1, 3, 3)}, 8 * 16 * 9),
        ("4,2,9", "Conv<strides=[2]>(x, w)", {"w": (5, 2, 3)}, 5 * 4 * 6),
        ("1,4,5,5", "ConvTranspose<strides=[2,2]>(x, w)", {"w": (4, 3, 2, 2)}, 100 * 12),
        ("1,2,7,5", "MatMul(x, w)", {"w": (5, 3)}, 14 * 15),
        ("1,7,5", 'Einsum<equation="...i,io->...o">(x, w)', {"w": (5, 3)}, 7 * 15),
        ("1,1,5", "GRU<hidden_size=4>(x, w, r)", {"w": (1, 12, 5), "r": (1, 12, 4)}, 12 * 9),
    ],
)
def test_macs_are_for_one_sample(x, node, weights, macs):
    assert describe(parsed(f"g (float[{x}] x) => (float[] y) {{ y = {node} }}", **weights)).macs == macs


def test_a_free_length_is_assumed_until_it_is_given():
    model = parsed(
        """g (float[N,T,5] x) => (float[] y) {
            steps = Transpose<perm=[1,0,2]>(x)
            y = LSTM<hidden_size=4, direction="bidirectional">(steps, w, r)
        }""",
        w=(2, 16, 5),
        r=(2, 16, 4),
    )
    assert describe(model).assumed_shapes
    facts = describe(model, {"x": (7, 5)})
    assert (facts.macs, facts.assumed_shapes) == (7 * 2 * 16 * 9, False)


LOOP = """g (float[1,4] x) => (float[1,4] y) {
    y = Loop(turns, , x) <body = b (int64 i, bool go, float[1,4] s) => (bool on, float[1,4] t) {
        on = Identity(go)
        t = MatMul(s, w)
    }>
}"""


def test_every_turn_of_a_loop_counts():
    facts = describe(parsed(LOOP, turns=np.array(6), w=(4, 4)))
    assert (facts.macs, facts.parameters) == (6 * 16, 16)


def test_a_model_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr(trace, "MAX_RUN_S", 0.02)
    with pytest.raises(InputError, match="does not run on x"):
        describe(parsed(LOOP, turns=np.array(10**15), w=(4, 4)))


def test_a_model_that_wants_a_terabyte_is_refused():
    model = parsed("g (float[1,1] x) => (float[] y) { y = Expand(x, big) }", big=np.array([500_000, 500_000]))
    with pytest.raises(InputError, match="does not run on x"):
        describe(model)
    with pytest.raises(InputError, match="smaller ones"):
        describe(parsed("g (float[1,500000,500000] x) => (float[] y) { y = Relu(x) }"))


def test_an_input_without_a_batch_axis_makes_runs_single():
    facts = describe(parsed("g (float[N,4] x, float limit) => (float[N,4] y) { y = Min(x, limit) }"))
    assert [(i.batched, i.sample_shape) for i in facts.inputs] == [(True, (4,)), (False, ())]
    assert facts.batch_size == 1


def test_a_first_axis_that_no_output_has_is_not_a_batch():
    model = parsed("g (float[3,4] x) => (float[1,2] y) { row = Flatten<axis=0>(x)  y = MatMul(row, w) }", w=(12, 2))
    facts = describe(model)
    assert (facts.macs, facts.batch_size, facts.inputs[0].sample_shape) == (24, 1, (3, 4))


def test_an_image_with_no_fixed_axis_is_taken_to_be_in_colour():
    facts = describe(parsed("g (float[N,C,H,W] x) => (float[] y) { y = Conv(x, w) }", w=(1, 3, 1, 1)))
    assert facts.inputs[0].sample_shape == (3, 224, 224)


@pytest.mark.parametrize(("inner_bits", "precision"), [(1, "int2"), (4, "int4"), ("many", "fp32")])
def test_a_file_that_fatbit_quantized_has_the_widths_that_it_lists(inner_bits, precision):
    activations = [{"result": "x", "bits": 8}, {"result": "b", "bits": 8}, {"result": "d", "bits": inner_bits}]
    model, manifest = small_cnn(), json.dumps({"weights": [{"bits": 2}], "activations": activations})
    model.metadata_props.add(key="fatbit.quantization", value=manifest)
    assert describe(model).precision == precision


def test_an_operator_that_the_runtime_expands_keeps_its_size():
    facts = describe(parsed("g (float[1,50] x) => (float[1,50] y) { y = HardSwish(x) }"))
    assert (facts.operators, facts.peak_activations) == (("HardSwish",), 100)


@pytest.mark.parametrize("number", [0, 1, 9, 11])
def test_a_quantized_file_counts_like_its_float_twin(number):
    plain, quantized = describe(probe(number)), describe(probe(number, int8=True))
    assert (plain.precision, quantized.precision) == ("fp32", "int8")
    for fact in ("macs", "parameters", "operators", "output_bytes", "peak_activations"):
        assert getattr(quantized, fact) == getattr(plain, fact)
