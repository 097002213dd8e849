import numpy as np
import onnx
import pytest

from fatbit.graph import Cut, cut, describe, narrow_cuts, open_session
from fatbit.graph.session import onnx_runtime, unoptimized
from fatbit.hw_profiles.probes import Builder
from fatbit.schemas import InputError
from tests.graph.models import parsed, small_cnn


def run(models, options=None, **feed):
    for model in models:
        onnx.checker.check_model(model)
        outputs = open_session(model, 1, options=options).run(None, feed)
        feed = dict(zip([o.name for o in model.graph.output], outputs, strict=True))
    return feed


def noise(*shape):
    return np.random.default_rng(1).random(shape, np.float32)


def residual(int8):
    b = Builder(0, int8)
    x = b.conv(b.input(1, 3, 16, 16), 8, 3)
    for filters in (8, 16, 16):
        y = b.conv(b.conv(x, filters, 3, 2), filters, 3)
        x = b.mark(b.node("Add", y, b.conv(x, filters, 1, 2)))
    return b.model(x)


def test_the_cut_is_at_the_waist_and_after_its_activation():
    model = parsed(
        """g (float[N,64] x) => (float[N,64] y) {
            a = MatMul(x, w1)  b = MatMul(a, w2)  c = Relu(b)  d = MatMul(c, w3)  y = MatMul(d, w4)
        }""",
        w1=(64, 32),
        w2=(32, 2),
        w3=(2, 32),
        w4=(32, 64),
    )
    assert narrow_cuts(model, 1) == [Cut(64 * 32 + 64, 8, ("c",))]
    assert len(narrow_cuts(model, 10)) == 3
    assert narrow_cuts(model, 0) == []
    pieces = cut(model, [64 * 32 + 64])
    assert [describe(piece).parameters for piece in pieces] == [2112, 2112]
    np.testing.assert_allclose(run(pieces, x=noise(5, 64))["y"], run([model], x=noise(5, 64))["y"], atol=1e-3)


@pytest.mark.parametrize("int8", [False, True])
def test_cuts_found_in_the_float_model_part_every_variant_alike(int8):
    cuts, model = narrow_cuts(residual(False), 9), residual(int8)
    pieces = cut(model, [c.macs_before for c in cuts])
    facts = [describe(piece) for piece in pieces]
    assert len(cuts) == 9
    assert np.cumsum([piece.macs for piece in facts]).tolist() == [*(c.macs_before for c in cuts), describe(model).macs]
    assert [piece.output_bytes for piece in facts[:-1]] == [c.size_bytes // (4 if int8 else 1) for c in cuts]
    (whole,), (chained,) = (run(models, x=noise(1, 3, 16, 16)).values() for models in ([model], pieces))
    assert whole.any()
    np.testing.assert_allclose(chained, whole, atol=1e-5)


def test_the_order_of_the_file_does_not_move_a_cut():
    left, right = "a = MatMul(x, w1) b = MatMul(a, w2)", "c = MatMul(x, w3)"
    weights = {"w1": (4, 2), "w2": (2, 4), "w3": (4, 4)}
    one, other = (
        parsed(f"g (float[1,4] x) => (float[1,4] y) {{ {nodes} y = Add(b, c) }}", **weights)
        for nodes in (f"{left} {right}", f"{right} {left}")
    )
    assert narrow_cuts(one, 2) == narrow_cuts(other, 2) == [Cut(8, 24, ("x", "a")), Cut(16, 32, ("x", "b"))]


def test_late_inputs_and_early_outputs_are_handed_along():
    model = parsed(
        """g (float[N,4] x, float[N,4] mask) => (float[N,4] early, float[N,4] y) {
            early = MatMul(x, w)  b = MatMul(early, w)  c = MatMul(b, w)  y = Mul(c, mask)
        }""",
        w=(4, 4),
    )
    feed = {"x": noise(2, 4), "mask": noise(2, 4)}
    pieces = cut(model, [16, 32])
    assert len(pieces) == 3
    np.testing.assert_equal(run(pieces, **feed), run([model], **feed))


def test_no_cut_parts_a_shape_from_its_use():
    model = parsed(
        """g (float[N,4] x) => (float[N,4] y) {
            a = MatMul(x, w)  shape = Shape(a)  b = MatMul(a, w)  c = Reshape(b, shape)  y = MatMul(c, w)
        }""",
        w=(4, 4),
    )
    assert [place.tensors for place in narrow_cuts(model, 5)] == [("a",), ("c",)]


def test_a_cut_of_another_model_is_refused():
    with pytest.raises(InputError, match="cannot be cut after 7 MACs"):
        cut(small_cnn(), [7])


def test_the_pieces_of_a_dynamically_quantized_model_compute_exactly_what_it_does(tmp_path):
    """As written, that is. Each of its scales follows a tensor's extremes, so fusing operators may move the result."""
    onnx_runtime()
    from onnxruntime.quantization import quantize_dynamic

    layers = "a = MatMul(x, w1) b = Tanh(a) c = MatMul(b, w2) d = Add(c, b) y = MatMul(d, w3)"
    weights = {"w1": (8, 16), "w2": (16, 16), "w3": (16, 4)}
    quantize_dynamic(parsed(f"g (float[N,8] x) => (float[N,4] y) {{ {layers} }}", **weights), tmp_path / "q.onnx")
    model, x = onnx.load(tmp_path / "q.onnx"), noise(5, 8)
    pieces = cut(model, [place.macs_before for place in narrow_cuts(model, 2)])
    (whole,), (chained,) = (run(models, unoptimized(), x=x).values() for models in ([model], pieces))
    assert len(pieces) == 3
    assert whole.any()
    np.testing.assert_array_equal(chained, whole)
