"""A closer look, for best effort: which rounding errors reach the model's outputs, and not merely the layer's own.

It is the Gauss-Newton matrix of the whole network's loss, as a Kronecker product for each layer, found from the
gradients of single samples, as in YAQA (Tseng et al., 2025). Before a pooling, for one, it knows that errors which
cancel across the image are free.
"""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from .analysis import Analysis
from .network import Changes, Layer, Values
from .progress import Progress

BUDGET_MACS = 2.5e11
FEWEST_SAMPLES, MOST_PASSES = 64, 6


@dataclass
class Guide:
    """A change E to the layer's weights costs about trace(across_rows @ E @ across_columns @ Eᵀ), up to a factor."""

    across_columns: Tensor
    """(groups, columns, columns)."""
    across_rows: Tensor
    """(groups, rows, rows)."""


def find_guides(analysis: Analysis, progress: Progress) -> dict[str, Guide]:
    """A guide for each convolution and dense layer that a gradient reaches."""
    network, guides = analysis.network, {}
    layers = [layer for layer in network.layers.values() if layer.bias]
    seen: Values = {}

    def add(layer: Layer, source: Tensor, gradient: Tensor) -> None:
        record = analysis.records[layer.name]
        patches = layer.patches(source, gradient.numel(), 0) - record.mean
        by_place = gradient.nan_to_num(0, 0, 0).movedim(1 if layer.node.op_type == "Conv" else -1, -1)
        samples = len(by_place) if by_place.ndim > 1 else 1
        by_place = by_place.reshape(samples, -1, layer.groups, layer.rows // layer.groups).permute(2, 0, 3, 1)
        by_sample = by_place @ patches.unflatten(1, (samples, -1))  # (groups, samples, rows, columns)
        stacked = by_sample.flatten(1, 2)
        whitened = record.curvature.whitened(stacked.flatten(0, 1)).view(by_sample.shape).transpose(1, 2).flatten(2)
        guide = guides.setdefault(layer.name, Guide(torch.zeros(()), torch.zeros(())))
        guide.across_columns = guide.across_columns + stacked.mT @ stacked
        guide.across_rows = guide.across_rows + whitened @ whitened.mT

    def remember(name: str, x: Tensor) -> Tensor:
        seen[name] = x.detach()
        return x

    def watch(layer: Layer, y: Tensor) -> Tensor:
        y.requires_grad_().register_hook(partial(add, layer, seen[layer.node.input[0]]))
        return y

    changes = Changes(
        inputs={layer.node.input[0]: partial(remember, layer.node.input[0]) for layer in layers},
        results={layer.node.output[0]: partial(watch, layer) for layer in layers},
    )
    macs = sum(3 * network.macs[layer.name] + 1.5 * layer.size * layer.columns for layer in layers)
    passes = min(MOST_PASSES, max(FEWEST_SAMPLES, BUDGET_MACS / max(1, macs)) / analysis.samples)
    count = max(1, round(passes * len(analysis.feeds)))
    for number in range(count):
        analysis.fidelity.backward_at_random(analysis.feeds[number % len(analysis.feeds)], changes, number)
        progress(number / count)
    return {name: guide for name, guide in guides.items() if guide.across_columns.any()}
