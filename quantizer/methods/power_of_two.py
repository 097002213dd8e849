"""Weights that are powers of two, so that shifts replace products (patent JP7725628B2; equations by its numbers)."""

from dataclasses import dataclass, replace
from itertools import product
from math import log2
from typing import Self

import torch
from torch import Tensor

from ...schemas.variants import Recipe
from ..formats import TINY, Codes, Draft, round_through
from ..network import Network, Values
from ..penalty import Limits
from ..progress import Progress
from ..study import Study
from .bitnet import width_penalty
from .learner import Learner
from .sizing import sized

LAMBDA1, LAMBDA2 = 1, 1e-5
WIDEST = 5  # Fifteen exponents. More would add only negligible weights, and shifts that overflow 32 bits.
THETA_UNIT = 0.1
SLOPES, TOPS = (1, 0.75, 0.5, 0.25), (0, -1, -2)
SMALL = 0.7  # Of the mean magnitude: the best bound for zero in a ternary layer (Li and Liu, 2016).
TRIES = 3


def exponents(w: Tensor, theta: Tensor) -> Tensor:
    """round(θ1 + θ2·log2|W|) (18)."""
    return round_through(theta[0] + theta[1] * (w.detach().abs() + TINY).log2())


def width(exponents: Tensor, has_zero: bool) -> Tensor:
    """b = 1 + ceil(log2(max − min + 1)) (25 to 29). Zero, which is no power of two, takes the place of one more."""
    exact = 1 + (exponents.max() - exponents.min() + 1 + has_zero).log2()
    return exact + ((exact - 1e-4).ceil() - exact).detach()


@dataclass(frozen=True)
class Powers:
    """One layer's quantizer: θ, the exponents that its width has room for, and the magnitude below which sign is 0."""

    theta: Tensor
    lowest: int
    highest: int
    zero_below: float

    @classmethod
    def fitted(cls, w: Tensor, bits: int, theta: tuple[float, float] | None) -> Self:
        """With the given θ or else, as a start for learning, with the one of least squared error among a few."""
        w = w.detach()
        count, mean = max(1, 2 ** (bits - 1) - 1), w.abs().mean().item()

        def within(theta: Tensor, top: int) -> Self:
            highest = int(exponents(w.abs().max(), theta).round()) + top
            lowest = highest - count + 1
            return cls(theta, lowest, highest, min(2.0 ** (lowest - 1), SMALL * mean) if bits > 1 else 0)

        pivot = log2(w.square().mean().sqrt() + TINY)  # Weights of this size keep it, whatever the slope.
        thetas = [theta] if theta else [((1 - slope) * pivot, slope) for slope in SLOPES]
        tried = [
            within(torch.tensor(pair, dtype=w.dtype), top) for pair, top in product(thetas, (0,) if theta else TOPS)
        ]
        return min(tried, key=lambda powers: (powers(w) - w).square().sum())

    def __call__(self, w: Tensor) -> Tensor:
        """W̃ = sign(W)·2^round(θ1 + θ2·log2|W|) (19). The gradient reaches θ, and passes straight through to W."""
        return self.signs(w) * 2 ** self.exponents(w) + (w - w.detach())

    def signs(self, w: Tensor) -> Tensor:
        return torch.where(w < 0, -1.0, 1.0) * (w.abs() >= self.zero_below)

    def exponents(self, w: Tensor) -> Tensor:
        return exponents(w, self.theta).clamp(self.lowest, self.highest)

    def width(self, w: Tensor) -> Tensor:
        live = self.signs(w) != 0
        return width(self.exponents(w)[live], not live.all()) if live.any() else torch.tensor(2.0)

    @torch.no_grad()
    def stored(self, w: Tensor, allowed: list[int]) -> Codes:
        """The top bit is the sign. The others count the exponent down from the highest; all ones, if need be, is zero."""
        needed = round(self.width(w).item())
        bits = next(bits for bits in allowed if bits >= needed)
        signs, half = self.signs(w), 2 ** (bits - 1)
        exponent = self.exponents(w).round()
        highest = exponent.max()
        fields = torch.where(signs == 0, half - 1, highest - exponent)
        magnitudes = 0.5 ** torch.arange(half)
        magnitudes[-1] *= bool(signs.all())
        return Codes(fields + half * (signs < 0), bits, 2**highest, table=torch.cat([magnitudes, -magnitudes]))


def distillation_loss(study: Study, in_float: Values, quantized: Values) -> Tensor:
    """D(W, θ): how far the quantized network's outputs are from those of the float one, which is held still."""
    return study.fidelity.distance(quantized, {name: x.detach() for name, x in in_float.items()})


def make(study: Study, recipe: Recipe, progress: Progress) -> Draft:
    return sized(_train, study, recipe, progress, _limits(study.network, recipe), TRIES)


def _train(study: Study, recipe: Recipe, progress: Progress) -> Draft:
    learner, limits, options = Learner(study, recipe), _limits(study.network, recipe), recipe.options
    weights, task, allowed = learner.weights, learner.task, [*limits.widths]
    caps = learner.fit_widths(
        [allowed] * len(weights),
        lambda name, bits: Powers.fitted(weights[name], bits, options.theta)(weights[name]),
        limits,
    )
    powers = {name: Powers.fitted(w, caps[name], options.theta) for name, w in weights.items()}
    thetas = [] if options.theta else [(each.theta.requires_grad_(), THETA_UNIT) for each in powers.values()]
    lambda1 = LAMBDA1 if options.lambda1 is None else options.lambda1
    lambda2 = LAMBDA2 if options.lambda2 is None else options.lambda2

    def draft() -> Draft:
        return learner.draft({name: powers[name].stored(w, allowed) for name, w in weights.items()})

    inputs = learner.narrow_inputs(draft)

    def loss(step: int) -> Tensor:
        """l(W) + λ1·D(W, θ) + λ2·Σ 2^b (21)."""
        rounded, losses = learner.changes({name: powers[name](w) for name, w in weights.items()}, inputs), []
        for batch in learner.batches(step):
            in_float = task.run(batch, learner.changes())
            distance = distillation_loss(study, in_float, task.run(batch, rounded))
            losses.append(task.loss(batch, in_float) + lambda1 * distance)
        b = torch.stack([powers[name].width(w) for name, w in weights.items()])
        return torch.stack(losses).mean() + lambda2 * width_penalty(b, options, step / learner.steps)

    learner.fit(loss, draft, progress.part(0, 1, "Training"), extra=thetas)
    return draft()


def _limits(network: Network, recipe: Recipe) -> Limits:
    """Each layer has a float32 scale, and a table of as many float32 values as it has codes."""
    widths = [bits for bits in recipe.weight_widths if bits <= WIDEST]
    return replace(Limits.of(network, recipe, 4 * (1 + 2 ** widths[-1]) * len(network.layers)), widths=widths)
