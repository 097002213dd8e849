import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from fatbit.quantizer import Quantizer
from fatbit.samples import from_arrays
from tests.quantizer.methods.helpers import layer_runs, recipe, unpacked, untrained

LAYERS = (8, 1, 3, 3), (8, 8, 3, 3), (10, 512)


@pytest.fixture(scope="module")
def images(digits):
    parts = (digits.train, digits.test)
    return from_arrays(*[each for p in parts for each in (p.take(slice(None))["x"].reshape(-1, 1, 8, 8), p.labels)])


@pytest.fixture(scope="module")
def variant(images):
    asked = recipe("binary", target={"precisions": ["int1"]}, from_scratch=True, epochs=6)
    return Quantizer(untrained([1, 8, 8], *LAYERS), images).make(asked)


def test_everything_but_the_image_has_one_bit(variant):
    report = variant.report
    assert report.precision == "int1"
    assert [(layer.weight_bits, layer.activation_bits) for layer in report.layers] == [(1, 8), (1, 1), (1, 1)]
    assert report.test.accuracy > 0.85


def windows(image):
    """What a padded 3 x 3 kernel sees at each place, as (samples, height, width, taps)."""
    padded = np.pad(image, [(0, 0), (0, 0), (1, 1), (1, 1)])
    return sliding_window_view(padded, (3, 3), (2, 3)).transpose(0, 2, 3, 1, 4, 5).reshape(len(image), 8, 8, -1)


def test_xnor_and_popcount_give_the_same_outputs(variant, digits):
    tensors = unpacked(variant)
    for node, stored, _, x, y in layer_runs(variant, digits.test.take(slice(8))["x"].reshape(-1, 1, 8, 8))[1:]:
        (size,) = np.unique(np.abs(x))
        signs, present = x > 0, np.ones(x.shape, bool)
        if node.op_type == "Conv":  # Padding is neither sign, so it is masked out.
            signs, present, y = windows(signs), windows(present), np.moveaxis(y, 1, -1)
        signs, present = (np.packbits(bits, -1)[..., None, :] for bits in (signs, present))
        codes = tensors[stored["codes"]]
        agreeing = np.bitwise_count(~(signs ^ np.packbits(codes.reshape(len(codes), -1), -1)) & present).sum(-1, int)
        products = 2 * agreeing - np.bitwise_count(present).sum(-1, int)
        alpha = tensors[stored["scale"]] * stored["parts"] / 2
        np.testing.assert_allclose(products * alpha * size + tensors[node.input[2]], y, atol=1e-4)


def test_a_model_that_takes_one_sample_at_a_time_is_normalized_over_the_whole_batch(digits):
    quantizer = Quantizer(untrained([64], (64, 64), (10, 64), batch=1), digits)
    assert quantizer.make(recipe("binary", from_scratch=True, epochs=0.7, batch=16)).report.test.accuracy > 0.6
