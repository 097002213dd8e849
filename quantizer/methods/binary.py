"""Binary networks: weights and activations of one bit, so that XNOR and popcount replace multiply-accumulates.

Training follows Courbariaux et al., 2016: signs with a straight-through gradient, and a batch normalization after each
layer. That normalization ends up folded into each row's scale and bias.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...schemas.variants import Recipe
from ..activations import BYTE, last_layers, survey
from ..formats import TINY, Codes, Draft, Sign
from ..network import Changes, Format, Layer, Values
from ..penalty import Limits
from ..progress import Progress
from ..study import Study
from .channels import moments, run_adjusted
from .learner import BIAS_UNIT, Learner

# The spread and the mean that hidden channels start with. Thus the slope of a sign lies above a ReLU's corner.
HIDDEN_SPREAD, HIDDEN_MEAN = 1.0, 1.0
CLIP = 2  # Times a layer's typical magnitude. A weight that drifted further would never change its sign again.


def binarize(w: Tensor) -> Tensor:
    """α·sign(W), with α each row's mean magnitude (Rastegari et al., 2016). The gradient passes straight through."""
    return w.detach().abs().mean(1, keepdim=True) * torch.where(w < 0, -1.0, 1.0) + (w - w.detach())


def stored(w: Tensor) -> Codes:
    """Code 1 for +α, and code 0 for −α."""
    return Codes((w >= 0).float(), 1, 2 * w.abs().mean(1, keepdim=True) + TINY, torch.full((len(w), 1), 0.5))


class _BinaryNetwork:
    def __init__(self, study: Study, recipe: Recipe) -> None:
        self.learner = learner = Learner(study, recipe, afresh=True)
        self.network = network = study.network
        before, last = moments(network, learner.feeds, learner.changes()), last_layers(network)
        self.means: Values = {}
        self.log_spreads: Values = {}
        for name, (mean, spread) in before.items():
            if network.layers[name] not in last:
                mean, spread = torch.full_like(mean, HIDDEN_MEAN), torch.full_like(spread, HIDDEN_SPREAD)
            self.means[name], self.log_spreads[name] = mean.requires_grad_(), spread.log().requires_grad_()
        self.signs = self._fitted_signs()

    def train(self, progress: Progress) -> Draft:
        learner = self.learner

        def loss(step: int) -> Tensor:
            batches = learner.batches(step)
            outputs = self._run([batch.feed for batch in batches], self.signs)
            return torch.stack([learner.task.loss(*pair) for pair in zip(batches, outputs, strict=True)]).mean()

        def clip_weights(_step: int) -> None:
            for name, w in learner.weights.items():
                w.data.clamp_(-CLIP * learner.units[name], CLIP * learner.units[name])

        extra = [(mean, BIAS_UNIT * self.log_spreads[name].exp().mean().item()) for name, mean in self.means.items()]
        extra += [(log_spread, BIAS_UNIT) for log_spread in self.log_spreads.values()]
        learner.fit(loss, self.draft, progress.part(0, 1, "Training"), extra=extra, after_step=clip_weights)
        return self.draft()

    @torch.no_grad()
    def draft(self) -> Draft:
        learner, network = self.learner, self.network
        weights, changes, biases = dict(learner.weights), self._changes(self.signs), {}

        def fold(layer: Layer, mean: Tensor, spread: Tensor) -> tuple[Tensor, Tensor]:
            gain, shift = self._normalization(layer, mean, spread)
            weights[layer.name] = weights[layer.name] * gain[:, None]
            biases[layer.bias] = changes.constants[layer.bias or ""] * gain + shift
            return gain, shift

        run_adjusted(network, learner.feeds, changes, fold)
        draft = Draft(
            {name: stored(w) for name, w in weights.items()}, biases, {**self.signs}, {}, learner.recipe.effort
        )
        spreads = survey(network, learner.feeds, draft.changes(network))
        draft.inputs |= {name: spreads[name].grid(BYTE) for name in network.model_inputs}
        return draft

    def _normalization(self, layer: Layer, mean: Tensor, spread: Tensor) -> tuple[Tensor, Tensor]:
        """The gain and shift that give each channel its learned mean and spread. One that is all but still stays so."""
        gain = self.log_spreads[layer.name].exp() / (spread + 1e-3 * spread.detach().mean())
        return gain, self.means[layer.name] - gain * mean

    def _changes(self, inputs: dict[str, Format] | dict[str, Sign]) -> Changes:
        return self.learner.changes({name: binarize(w) for name, w in self.learner.weights.items()}, inputs)

    def _run(self, feeds: Sequence[Values], inputs: dict[str, Format] | dict[str, Sign]) -> list[Values]:
        return run_adjusted(self.network, feeds, self._changes(inputs), self._normalization, self.learner.task.wanted)

    @torch.no_grad()
    def _fitted_signs(self) -> dict[str, Sign]:
        """Each hidden operand is split at its mean, since after a ReLU nothing is below 0."""
        signs: dict[str, Sign] = {}

        def fitting(name: str) -> Format:
            return lambda x: signs.setdefault(name, Sign(x.std(correction=0).item() + TINY, x.mean().item()))(x)

        hidden = [name for name in self.network.operands if name not in self.network.model_inputs]
        self._run(self.learner.feeds, {name: fitting(name) for name in hidden})
        return signs


def make(study: Study, recipe: Recipe, progress: Progress) -> Draft:
    """There is one size only, so `max_drop` can be checked but not sought."""
    Limits.of(study.network, recipe)  # Refuses a memory that is too small before any training.
    return _BinaryNetwork(study, recipe).train(progress)
