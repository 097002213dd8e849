"""The one look at a model that all its variants share: what each layer sees, and how much its errors matter."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from .activations import Spread, survey
from .curvature import Curvature
from .fidelity import Fidelity
from .network import Changes, Layer, Network, Values
from .network.windows import draw
from .rounding import fit_scales

PATCHES_PER_SAMPLE = 32
MOST_PATCH_VALUES = 2**26  # For one layer.
ROWS_TO_PREDICT_FROM = 256
ONE_BIT_SURCHARGE = 1.5  # Two levels leave later columns little room to make errors good.


@dataclass(frozen=True)
class Record:
    """What a layer met in the float network."""

    curvature: Curvature
    outputs: Tensor
    """(groups, count, rows): what it made of the sampled patches, without its bias."""


class Analysis:
    def __init__(self, fidelity: Fidelity, feeds: Sequence[Values], samples: int, progress: Callable[[float], None]):
        self.network: Network = fidelity.network
        self.feeds, self.samples = feeds, samples
        few = feeds[: -(-len(feeds) // 4)]
        self.spreads: dict[str, Spread] = survey(self.network, feeds[: -(-len(feeds) // 2)])
        progress(0.15)
        self.importance = _importance(fidelity, few)
        """By layer, the loss that a unit of squared error in each row's output causes."""
        self.records: dict[str, Record] = {}
        self._record(lambda done: progress(0.4 + 0.6 * done))
        self._losses: dict[tuple[str, int], float] = {}

    def patches(self, layer: Layer, batches: Sequence[Values]) -> Tensor:
        """The layer's input at places that are the same in every pass, as (groups, count, columns)."""
        total = min(PATCHES_PER_SAMPLE * self.samples, MOST_PATCH_VALUES // (layer.groups * layer.columns))
        count = -(-total // len(self.feeds))
        drawn = [layer.patches(values[layer.source or ""], count, seed) for seed, values in enumerate(batches)]
        return torch.cat(drawn, 1)

    def predicted_loss(self, layer: Layer, bits: int) -> float:
        """The loss if this layer alone had this width."""
        if (layer.name, bits) not in self._losses:
            matrix, importance = self.network.matrix(layer)[None], self.importance[layer.name].view(1, -1, 1)
            cost = 1
            if record := self.records.get(layer.name):
                matrix, cost = record.curvature.ordered(matrix[0]), record.curvature.pivots
                importance = importance.view(layer.groups, -1, 1)
            rows = draw(matrix.shape[1], ROWS_TO_PREDICT_FROM, 0)
            error = fit_scales(matrix[:, rows], bits, cost)[2]
            typical = (
                (error * importance[:, rows]).mean()
                if len(rows) == matrix.shape[1]
                else error.mean() * importance.mean()
            )
            self._losses[layer.name, bits] = typical.item() * layer.rows * (ONE_BIT_SURCHARGE if bits == 1 else 1)
        return self._losses[layer.name, bits]

    @torch.no_grad()
    def _record(self, progress: Callable[[float], None]) -> None:
        network, batches = self.network, [dict(feed) for feed in self.feeds]
        waiting = [layer for layer in network.layers.values() if layer.source]
        hidden_states = [layer.source for layer in waiting if layer.source and layer.feeds_back]

        def record_ready() -> None:
            for layer in [layer for layer in waiting if layer.source in batches[0]]:
                waiting.remove(layer)
                patches = self.patches(layer, batches)
                outputs = patches @ network.matrix(layer).unflatten(0, (layer.groups, -1)).mT
                if layer.bias:  # The bias will absorb the mean of any error.
                    patches -= patches.mean(1, keepdim=True)
                else:
                    self.importance[layer.name] /= patches.square().sum(2).mean() + 1e-30
                self.records[layer.name] = Record(Curvature.of(patches), outputs)
                progress(len(self.records) / len(network.layers))

        for _ in network.walk(batches, Changes(), hidden_states):
            record_ready()
        record_ready()


@torch.enable_grad()
def _importance(fidelity: Fidelity, feeds: Sequence[Values]) -> dict[str, Tensor]:
    """The diagonal of the loss's Hessian at each layer's output, from gradients of the features in random directions.

    A layer without a bias has no single output to look at, so its weight's gradient stands in.
    """
    network = fidelity.network
    totals: defaultdict[str, Tensor | int] = defaultdict(int)
    generator = torch.Generator().manual_seed(0)

    def add(layer: Layer, gradient: Tensor) -> None:
        if layer.bias:
            squares = (
                gradient.square().movedim(1 if layer.node.op_type == "Conv" else -1, 0).reshape(layer.rows, -1).sum(1)
            )
        else:
            squares = layer.as_matrix(gradient).square().sum(1) / (1 if layer.source else layer.columns)
        totals[layer.name] += squares.nan_to_num(0, 0, 0) / len(feeds)

    def watch(layer: Layer, x: Tensor) -> Tensor:
        x.requires_grad_().register_hook(partial(add, layer))
        return x

    layers = network.layers.values()
    leaves = {layer.name: watch(layer, network.constants[layer.name].detach()) for layer in layers if not layer.bias}
    watchers = {layer.node.output[0]: partial(watch, layer) for layer in layers if layer.bias}
    for feed in feeds:
        features = [f for f in fidelity.features(feed, Changes(leaves, results=watchers)) if f.requires_grad]
        if features:
            torch.autograd.backward(features, [torch.randn(f.shape, generator=generator).sign() for f in features])
    # Nothing is known of a layer that no gradient reaches, so it counts for more than any other.
    unknown = 1e6 * max((torch.as_tensor(total).max().item() for total in totals.values()), default=1)
    return {
        name: torch.as_tensor(totals.get(name, unknown)).expand(layer.rows).clone()
        for name, layer in network.layers.items()
    }
