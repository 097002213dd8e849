"""Teaching a quantized network to answer as the float one does, by learning its codes, scales and biases."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from ..schemas.variants import Recipe
from .activations import BYTE
from .formats import Draft, Equalized, Grid, round_through
from .network import Changes, Network, Values
from .progress import Progress
from .study import Study
from .training import train

BATCH = 32
BUDGET_MACS, FEWEST_STEPS, MOST_STEPS = 1.4e11, 40, 500
MACS_PER_CALL = 3e5  # What could be done in the time that Python takes to start one operator.
CODE_RATE, SCALE_RATE, BIAS_RATE = 0.02, 0.002, 0.002
MOST_SHIFT = 1 / 8  # Of an image's side.


def distil(study: Study, recipe: Recipe, start: Draft, progress: Progress) -> Draft:
    student = _Student(study.network, start)
    calls = len(study.network.steps) * BATCH / (study.facts.batch_size or BATCH)
    affordable = BUDGET_MACS / (BATCH * study.facts.macs + calls * MACS_PER_CALL)
    steps = int(min(MOST_STEPS, max(FEWEST_STEPS, affordable)))

    def loss(step: int) -> Tensor:
        changes = student.changes()
        feeds = [jittered(batch.feed) for batch in study.training.for_step(step, BATCH).batches()]
        return torch.stack([study.fidelity.loss(feed, changes) for feed in feeds]).mean()

    train(
        student.optimizer(),
        loss,
        steps,
        after_step=lambda step: progress(step / steps),
        seed=recipe.seed,
        checkpoint=study.checkpoint(recipe),
    )
    with torch.no_grad():
        return student.draft()


def jittered(feed: Values) -> Values:
    """A lone image, moved a little and perhaps mirrored. The float model answers for it afresh, so no label can err."""
    (name, x), *others = feed.items()
    if others or x.ndim != 4 or not x.is_floating_point():
        return feed
    axes = (2, 3) if x.shape[1] <= x.shape[3] else (1, 2)
    for axis in axes:
        side = x.shape[axis]
        shift = round(side * MOST_SHIFT * (2 * torch.rand(()).item() - 1))
        x = x.index_select(axis, (torch.arange(side) + shift).clamp(0, side - 1))
    is_photograph = x.shape[axes[0]] == x.shape[axes[1]] and 3 in x.shape[1::2]
    return {name: x.flip(axes[1]) if is_photograph and torch.rand(()) < 0.5 else x}


class _Student:
    """A draft's numbers as parameters, each in a unit in which one learning rate suits every layer."""

    def __init__(self, network: Network, start: Draft) -> None:
        def zeros(like: Mapping[str, Tensor]) -> Values:
            return {name: torch.zeros_like(value, requires_grad=True) for name, value in like.items()}

        self.network, self.start = network, start
        self.narrow = {
            name: grid for name, grid in start.inputs.items() if isinstance(grid, Grid | Equalized) and grid.bits < BYTE
        }
        self.codes = {name: each.codes.clone().requires_grad_() for name, each in start.weights.items()}
        self.log_gains = zeros({name: each.scale for name, each in start.weights.items()})
        self.log_stretches = zeros(dict.fromkeys(self.narrow, torch.zeros(())))
        self.bias_shifts = zeros(start.constants)

    def optimizer(self) -> torch.optim.Optimizer:
        rates = [
            (self.codes, CODE_RATE),
            (self.log_gains, SCALE_RATE),
            (self.log_stretches, SCALE_RATE),
            (self.bias_shifts, BIAS_RATE),
        ]
        return torch.optim.Adam([{"params": [*group.values()], "lr": rate} for group, rate in rates])

    def changes(self) -> Changes:
        inputs = {
            name: partial(grid, scale=grid.scale * self.log_stretches[name].exp()) for name, grid in self.narrow.items()
        }
        return Changes(self.draft().changes(self.network).constants, self.start.inputs | inputs)

    def draft(self) -> Draft:
        weights = {}
        for name, old in self.start.weights.items():
            self.codes[name].data.clamp_(-0.49, 2**old.bits - 0.51)
            scale = old.scale * self.log_gains[name].exp()
            weights[name] = replace(old, codes=round_through(self.codes[name]), scale=scale)
        biases = {name: self.start.constants[name] + shift for name, shift in self.bias_shifts.items()}
        inputs = {name: grid.stretched(self.log_stretches[name].exp().item()) for name, grid in self.narrow.items()}
        return replace(self.start, weights=weights, constants=biases, inputs=self.start.inputs | inputs)
