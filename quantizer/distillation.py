"""Teaching a quantized network to answer as the float one does, by learning its codes, scales and biases."""

from math import log

import torch
from torch import Tensor

from ..schemas.variants import Recipe
from .activations import BYTE
from .formats import Codes, Draft, Grid, round_through
from .network import Changes, Network, Values
from .progress import Progress
from .study import Study
from .training import train

BATCH = 32
STEPS = 600
CODE_RATE, SCALE_RATE, BIAS_RATE = 0.02, 0.002, 0.002
MIX = 1


def distil(study: Study, recipe: Recipe, start: Draft, progress: Progress) -> Draft:
    student = _Student(study.network, start)

    def loss(step: int) -> Tensor:
        changes = student.changes()
        feeds = [varied(batch.feed, study) for batch in study.training.for_step(step, BATCH).batches()]
        return torch.stack([study.fidelity.loss(feed, changes) for feed in feeds]).mean()

    train(
        student.optimizer(),
        loss,
        STEPS,
        after_step=lambda step: progress(step / STEPS),
        seed=recipe.seed,
        checkpoint=study.checkpoint(recipe),
    )
    with torch.no_grad():
        return student.draft()


def varied(feed: Values, study: Study) -> Values:
    out = {}
    for name, x in feed.items():
        if x.ndim == 4 and MIX:
            x = x.roll(torch.randint(-4, 5, (2,)).tolist(), (2, 3))
            x = x.flip(3) if torch.rand(()) < 0.5 else x
            if MIX > 1:
                x = torch.lerp(x, x.roll(1, 0), torch.rand(len(x), 1, 1, 1) * 0.5)
        out[name] = x
    return out


class _Student:
    """A draft's numbers as parameters, each in a unit in which one learning rate suits every layer."""

    def __init__(self, network: Network, start: Draft) -> None:
        self.network, self.start = network, start
        self.codes = {name: codes.codes.clone().requires_grad_() for name, codes in start.weights.items()}
        self.log_gains = {name: torch.zeros_like(c.scale, requires_grad=True) for name, c in start.weights.items()}
        self.shifts = {name: torch.zeros_like(bias, requires_grad=True) for name, bias in start.constants.items()}
        self.log_steps = {
            name: torch.tensor(log(grid.scale), requires_grad=True)
            for name, grid in start.inputs.items()
            if grid.bits < BYTE
        }

    def optimizer(self) -> torch.optim.Optimizer:
        groups = [
            (self.codes, CODE_RATE),
            (self.log_gains, SCALE_RATE),
            (self.log_steps, SCALE_RATE),
            (self.shifts, BIAS_RATE),
        ]
        return torch.optim.Adam([{"params": [*group.values()], "lr": rate} for group, rate in groups], fused=True)

    def changes(self) -> Changes:
        inputs = {name: (lambda x, n=name: self.start.inputs[n](x, self.log_steps[n].exp())) for name in self.log_steps}
        return Changes(self.draft().changes(self.network).constants, inputs)

    def draft(self) -> Draft:
        weights = {}
        for name, old in self.start.weights.items():
            self.codes[name].data.clamp_(-0.49, 2**old.bits - 0.51)
            weights[name] = Codes(
                round_through(self.codes[name]), old.bits, old.scale * self.log_gains[name].exp(), old.zero
            )
        biases = {name: self.start.constants[name] + shift for name, shift in self.shifts.items()}
        inputs = self.start.inputs | {
            name: Grid(self.start.inputs[name].bits, s.exp().item(), self.start.inputs[name].zero)
            for name, s in self.log_steps.items()
        }
        return Draft(weights, biases, inputs, self.start.results)
