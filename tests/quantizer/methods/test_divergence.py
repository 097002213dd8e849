import pytest
import torch

from fatbit.quantizer.methods import divergence
from tests.quantizer.methods.helpers import layer_runs, recipe, widths


def test_the_integer_term_pulls_towards_whole_numbers():
    scaled = torch.tensor([1.25, -2.0, 2.75, 0], requires_grad=True)
    divergence.integer_term(scaled).backward()
    assert (4 * scaled.grad).tolist() == [0.25, 0, -0.25, 0]


def test_levels_are_denser_near_zero():
    levels = divergence.levels(4, with_zero=True)
    assert (len(levels), levels[0], levels[7], levels[-1]) == (15, -1, 0, 1)
    assert (levels[7:].diff().diff() > 0).all()


@pytest.mark.parametrize(("q", "expected"), [([1.0, 0], 0), ([0, 1.0], 1), ([0.5, 0.5], 0.3113)])
def test_jensen_shannon_runs_from_nothing_to_one_bit(q, expected):
    assert divergence.jensen_shannon(torch.tensor([[1.0, 0]]), torch.tensor([q])) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("threshold", "bits"), [(0.5, 2), (0.1, 3), (0.05, 4), (0.001, 4)])
def test_a_layer_gets_the_least_width_within_the_threshold(threshold, bits):
    assert divergence.least_width({2: 0.3, 3: 0.1, 4: 0.01}, threshold) == bits


def test_a_looser_threshold_gives_narrower_layers(quantizer):
    strict, loose = (widths(quantizer.make(recipe("divergence", threshold=each))) for each in (0.003, 0.03))
    assert all(a > b for a, b in zip(strict, loose, strict=True))


def test_pruned_weights_stay_zero_after_training_and_quantization(quantizer, digits):
    variant = quantizer.make(recipe("divergence", bits=4, prune=0.4, integer_bits=4, epochs=1))
    assert variant.report.test.accuracy > variant.report.test.float_accuracy - 0.05
    assert all((weight == 0).mean() >= 0.399 for _, _, weight, _, _ in layer_runs(variant, digits.test.take([0])["x"]))
