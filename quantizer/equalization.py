"""Stretching each channel of a layer's input to fill its grid. The layer's weights shrink to match."""

import torch
from torch import Tensor

from .activations import BYTE
from .formats import Equalized, Grid, InputFormat
from .network import Layer, Network
from .network.interpreter import multiplied
from .network.windows import draw

VALUES_PER_CHANNEL = 2048
CLIPS = torch.logspace(0, -0.7, 12).tolist()
UNEVEN = 8  # At 8 bits, only a tensor whose widest channel is this many times its typical one is worth the extra work.
MOST_GAIN = 4  # Over the typical channel's, for one that was all but silent in the samples and may not stay so.


def equalize(network: Network, layer: Layer, patches: Tensor, grid: InputFormat) -> InputFormat:
    """The format for the layer's input, which has these patches: `grid` as it is, or with a gain for each channel."""
    source = layer.node.input[0]
    readers = [network.layers.get(step.inputs[1]) for step in network.steps if source in multiplied(step)]
    is_dense = layer.node.op_type != "Conv"
    can_absorb = all(each and each.bias and (each.node.op_type != "Conv") == is_dense for each in readers)
    if not (isinstance(grid, Grid) and can_absorb and (is_dense or grid.bits < BYTE)):
        return grid
    values = layer.by_channel(patches)
    low, high = values.aminmax(dim=1, keepdim=True)
    if grid.bits >= BYTE:
        return _evened(high - low, low, grid, source in network.model_inputs)
    values, top = values[:, draw(values.shape[1], VALUES_PER_CHANNEL, 0)], 2**grid.bits - 1
    if is_dense:  # Nothing is padded, so each channel may start where it likes.
        middle, zero = values.mean(1, keepdim=True), 0
        reach = torch.maximum(high - middle, middle - low)
        starts = torch.stack([torch.maximum(low, middle - clip * reach) for clip in CLIPS])
        steps = (torch.stack([torch.minimum(high, middle + clip * reach) for clip in CLIPS]) - starts) / top
    else:
        zero = grid.zero
        widest = torch.maximum(high / max(1, top - zero), -low / max(1, zero))
        starts, steps = torch.zeros(len(CLIPS), *low.shape), torch.stack([clip * widest for clip in CLIPS])
    steps = steps.clamp(min=max(steps[0].median().item(), grid.scale / 100) / MOST_GAIN / 2)
    unit = Grid(grid.bits, 1, zero)
    exact = ((values - start) / step for start, step in zip(starts, steps, strict=True))
    errors = torch.stack([(unit(x) - x).square().sum(1, keepdim=True) for x in exact]) * steps.square()
    start, step = (each.take_along_dim(errors.argmin(0, keepdim=True), 0).flatten() for each in (starts, steps))
    shape = (-1, *[1] * (len(layer.shape) - 2))
    return Equalized(Grid(grid.bits, grid.scale, zero), (grid.scale / step).view(shape), start.view(shape))


def _evened(spans: Tensor, low: Tensor, grid: Grid, is_model_input: bool) -> InputFormat:
    """For a wide grid. A table's columns are each in a unit of their own; elsewhere only the outliers are tamed."""
    live = spans[spans > 0]
    whole = grid.scale * (2**grid.bits - 1)
    if not len(live) or whole < UNEVEN * (live.min() if is_model_input else live.median()):
        return grid
    room = 1.5 * spans.clamp(min=live.quantile(0.1 if len(live) > 64 else 0) if is_model_input else live.median())
    start = low - (room - spans) / 2
    return Equalized(Grid(grid.bits, grid.scale), (whole / room).flatten(), start.flatten())
