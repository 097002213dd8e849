from math import log2

import numpy as np
import pytest
import torch

from fatbit.quantizer.methods import mupod
from fatbit.schemas import InputError
from tests.quantizer.methods.helpers import recipe, widths

LINES = np.array([[1.0, 0], [2, 0], [0.5, 0]])
RHO = np.array([0.6, 0.3, 0.1])
UNBOUNDED = np.array([[0, 1e9]] * 3)


def input_widths(variant):
    return [layer.activation_bits for layer in variant.report.layers]


def test_noise_leaves_zeros_alone():
    x = torch.tensor([0.0, 1.0]).repeat(500)
    noise = mupod.with_noise(0.25)(x) - x
    assert not noise[::2].any()
    assert 0.2 < noise.abs().max() <= 0.25


def test_the_line_is_recovered():
    sigmas = np.geomspace(0.01, 1, 20)
    assert mupod.fit_line(sigmas, 3 * sigmas + 0.002) == pytest.approx((3, 0.002))


def test_fixed_point_formats():
    assert [mupod.fraction_bits(delta) for delta in (1 / 16, 0.07, 0.06, 2)] == [3, 3, 4, -2]
    assert [mupod.integer_bits(*seen) for seen in ((0, 255), (0, 4), (-5, 1), (0, 0.3))] == [8, 3, 4, -1]
    grid = mupod.Range(-7, 7, 1, 8).grid_for(1 / 16)
    assert grid(torch.tensor([0.1234, 4.5678, -6.789])).tolist() == [0.125, 4.625, -6.75]


def test_without_intercepts_or_bounds_the_best_shares_are_the_costs():
    assert mupod.best_shares(0.1, LINES, RHO, UNBOUNDED) == pytest.approx(RHO, abs=2e-3)


def test_what_a_bound_denies_one_layer_goes_to_the_others():
    bounds = np.array([[0, 0.1 * 0.2**0.5], *UNBOUNDED[1:]])
    assert mupod.best_shares(0.1, LINES, RHO, bounds) == pytest.approx([0.2, 0.6, 0.2], abs=2e-3)


def test_alone_it_narrows_the_activations_of_eight_bit_weights(quantizer):
    variant = quantizer.make(recipe("mupod", max_drop=0.02))
    assert widths(variant) == [8, 8, 8]
    assert max(input_widths(variant)[:2]) <= 5
    narrow = [grid for grid in variant.packed_layout()["activations"] if grid["bits"] < 8]
    assert narrow
    assert all(log2(grid["scale"]).is_integer() for grid in narrow)


def test_the_costly_layer_gets_the_fewest_bits_that_the_bounds_allow(quantizer):
    first, last = (input_widths(quantizer.make(recipe("mupod", objective=rho))) for rho in ([99, 1, 1], [1, 1, 99]))
    assert first[0] < last[0]
    assert first[2] > last[2]
    bounded = quantizer.make(recipe("mupod", max_drop=0.2, objective=[99, 1, 1], least_bits=4, activation_bits=5))
    assert set(input_widths(bounded)) <= {4, 5}
    with pytest.raises(InputError, match="Give 3, one for each layer"):
        quantizer.make(recipe("mupod", objective=[1]))


@pytest.mark.parametrize(
    "weights", [{"weights": "auto"}, {"weights": "divergence"}]
    + [{"weights": method, "epochs": 0.5} for method in ("bitnet", "power-of-two")],
)  # fmt: skip
def test_it_combines_with_any_method_for_the_weights(quantizer, weights):
    variant = quantizer.make(recipe("mupod", bits=4, **weights))
    assert variant.report.weight_bits <= 4
    assert min(input_widths(variant)) <= 5
    assert variant.report.test.accuracy > variant.report.test.float_accuracy - 0.06
