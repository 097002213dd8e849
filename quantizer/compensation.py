"""Quantizing a network in one pass, each layer making good the errors of those before it."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from .activations import BYTE
from .analysis import Analysis
from .curvature import Curvature
from .formats import Draft, Grid, Sign
from .network import Changes, Layer, Values
from .rounding import round_compensating, round_nearest


@torch.no_grad()
def compensate(
    analysis: Analysis, widths: Mapping[str, int], inputs: dict[str, Grid | Sign], progress: Callable[[float], None]
) -> Draft:
    """Codes and biases for the given width of each layer and format of each operand."""
    network, draft = analysis.network, Draft({}, inputs=inputs)
    narrow = {name: grid for name, grid in inputs.items() if grid.bits < BYTE}  # The noise of the others is too faint.
    changes, batches = Changes(inputs=narrow), [dict(feed) for feed in analysis.feeds]
    for step in network.walk(batches, changes):
        for name in step.reads:
            if name in network.layers and name not in draft.weights:
                layer = network.layers[name]
                _quantize_layer(analysis, layer, widths[name], batches, narrow.get(layer.source or ""), draft)
                changes.constants |= draft.constants | {name: layer.as_weight(draft.weights[name].matrix())}
                progress(len(draft.weights) / len(widths))
    return draft


def _quantize_layer(
    analysis: Analysis, layer: Layer, bits: int, batches: list[Values], grid: Grid | Sign | None, draft: Draft
) -> None:
    matrix, record = analysis.network.matrix(layer), analysis.records.get(layer.name)
    if record is None or layer.feeds_back:
        codes = round_compensating(matrix, bits, record.curvature) if record else round_nearest(matrix, bits)
        draft.weights[layer.name] = codes
        return
    patches = analysis.patches(layer, batches)
    patches = grid(patches) if grid else patches
    mean_patch, mean_output = (x.mean(1, keepdim=True) * bool(layer.bias) for x in (patches, record.outputs))
    patches -= mean_patch
    curvature = Curvature.of(patches) if grid else record.curvature
    matrix = matrix + _correction(matrix, patches, record.outputs - mean_output, curvature)
    draft.weights[layer.name] = codes = round_compensating(matrix, bits, curvature)
    if layer.bias:
        shortfall = mean_output - mean_patch @ codes.matrix().unflatten(0, (layer.groups, -1)).mT
        draft.constants[layer.bias] = analysis.network.constants[layer.bias] + shortfall.flatten()


def _correction(matrix: Tensor, patches: Tensor, outputs: Tensor, curvature: Curvature) -> Tensor:
    """The change of weights that best gets the float outputs from the patches as they now are: one Newton step.

    Qronos (Zhang et al., 2025) makes the same correction. Here the float network's curvature serves for all variants,
    and a line search for each row keeps the step from overshooting where it is out of date.
    """
    groups = len(patches)
    residual = outputs - patches @ matrix.unflatten(0, (groups, -1)).mT
    step = curvature.solve((residual.mT @ patches).flatten(0, 1) / patches.shape[1])
    effect = patches @ step.unflatten(0, (groups, -1)).mT
    length = (effect * residual).sum(1) / effect.square().sum(1)
    return step * length.nan_to_num(0).clamp(0, 1).view(-1, 1)
