"""Quantizing a network in one pass, each layer making good the errors of those before it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from ..activations import BYTE
from ..formats import Codes, Draft, Equalized, Grid, InputFormat
from ..network import Changes, Format, Layer, Values
from ..progress import Progress
from .analysis import Analysis
from .curvature import Curvature, covariance
from .equalization import equalize
from .rounding import BEAM, round_compensating, round_nearest

FEW_SAMPLES, FEW_SAMPLES_ABOVE_BITS = 128, 4  # Small errors need few samples to correct them.
LOCAL_SHARE = 0.15  # Of the layer's own curvature in a guided one, for the directions that the guide's samples missed.

Rounding = Callable[[Layer, Tensor, Tensor], Codes]
"""For a method with levels of its own: a layer's codes, from its corrected matrix and the covariance of its input."""


@torch.no_grad()
def compensate(
    analysis: Analysis,
    widths: Mapping[str, int],
    inputs: Mapping[str, InputFormat],
    guides: Mapping[str, Tensor],
    to_equalize: Collection[str],
    progress: Progress,
    rounding: Rounding | None = None,
    beam: int = BEAM,
) -> Draft:
    """Codes and biases for the given width of each layer and format of each operand."""
    narrowest = min(*widths.values(), *(grid.bits for grid in inputs.values()), BYTE)
    feeds = analysis.first(FEW_SAMPLES) if narrowest > FEW_SAMPLES_ABOVE_BITS else analysis.feeds
    network, batches = analysis.network, [dict(feed) for feed in feeds]
    work = _Pass(analysis, Draft({}, inputs=dict(inputs)), batches, guides, to_equalize, rounding, beam)
    draft, changes = work.draft, Changes()
    for step in network.walk(batches, changes):
        layers = [network.layers[name] for name in step.reads if name in widths]
        for layer in layers:
            if layer.name not in draft.weights:
                work.quantize(layer, widths[layer.name])
                progress(len(draft.weights) / len(widths))
        weights = {layer.name: layer.as_weight(draft.weights[layer.name].matrix()) for layer in layers}
        changes.constants, changes.inputs = draft.constants | weights, _simulated(draft.inputs)
    return draft


def _simulated(inputs: Mapping[str, InputFormat]) -> dict[str, Format]:
    """From 8 bits on, rounding is left out: its noise is too faint to correct for, and fitting to it does harm."""
    wide = {name: grid.unrounded for name, grid in inputs.items() if isinstance(grid, Equalized)}
    return wide | {name: grid for name, grid in inputs.items() if grid.bits < BYTE}


@dataclass
class _Pass:
    analysis: Analysis
    draft: Draft
    batches: list[Values]
    guides: Mapping[str, Tensor]
    to_equalize: Collection[str]
    rounding: Rounding | None
    beam: int

    def quantize(self, layer: Layer, bits: int) -> None:
        matrix, record = self.analysis.network.matrix(layer), self.analysis.records.get(layer.name)
        if record is None:
            self.draft.weights[layer.name] = round_nearest(matrix, bits)
        elif layer.feeds_back:
            self.draft.weights[layer.name] = round_compensating(matrix, bits, record.curvature, self.beam)
        else:
            self.draft.weights[layer.name] = self._fit(layer, bits)

    def _fit(self, layer: Layer, bits: int) -> Codes:
        """Codes, and a bias, that get the float network's outputs from the inputs as they now are."""
        network, record, source = self.analysis.network, self.analysis.records[layer.name], layer.node.input[0]
        matrix = network.matrix(layer).unflatten(0, (layer.groups, -1))
        patches = self.analysis.patches(layer, self.batches)
        grid, gain = self.draft.inputs.get(source), torch.ones(1, 1, 1)
        if isinstance(grid, Grid) and source in self.to_equalize:
            is_table = source in network.model_inputs and layer.node.op_type != "Conv"
            grid = equalize(layer, [values[source] for values in self.batches], grid, is_table)
            self.draft.inputs[source] = grid
        is_changed = isinstance(grid, Equalized) or (grid is not None and grid.bits < BYTE)
        if isinstance(grid, Equalized):
            gain = layer.by_column(grid.gain)
            patches, grid = (patches - layer.by_column(grid.shift)) * gain, grid.grid
        if grid and grid.bits < BYTE:
            patches = grid(patches)
        outputs = record.outputs[:, : patches.shape[1]]
        mean_patch, mean_output = (x.mean(1, keepdim=True) * bool(layer.bias) for x in (patches, outputs))
        patches -= mean_patch
        curvature = Curvature.of_patches(patches) if is_changed else record.curvature
        matrix = _corrected(matrix / gain, patches, outputs - mean_output, curvature)
        if self.rounding:
            codes = self.rounding(layer, matrix, covariance(patches))
        else:
            if layer.name in self.guides:
                guide = _unit_trace(self.guides[layer.name] * gain * gain.mT)
                curvature = Curvature.of(guide + LOCAL_SHARE * _unit_trace(curvature.matrix))
            codes = round_compensating(matrix, bits, curvature, self.beam)
        if layer.bias:
            shortfall = mean_output - mean_patch @ codes.matrix().unflatten(0, (layer.groups, -1)).mT
            self.draft.constants[layer.bias] = network.constants[layer.bias] + shortfall.flatten()
        return codes


def _corrected(weights: Tensor, patches: Tensor, outputs: Tensor, curvature: Curvature) -> Tensor:
    """The matrix one Newton step nearer to making `outputs` from `patches`.

    Qronos (Zhang et al., 2025) makes the same correction. Here the float network's curvature serves for all variants,
    and a line search for each row keeps the step from overshooting where it is out of date.
    """
    residual = outputs - patches @ weights.mT
    step = curvature.solve((residual.mT @ patches).flatten(0, 1) / patches.shape[1])
    effect = patches @ step.view(weights.shape).mT
    length = (effect * residual).sum(1) / effect.square().sum(1)
    return weights.flatten(0, 1) + step * length.nan_to_num(0).clamp(0, 1).view(-1, 1)


def _unit_trace(h: Tensor) -> Tensor:
    return h / h.diagonal(dim1=1, dim2=2).sum(1).clamp(min=torch.finfo().tiny).view(-1, 1, 1)
