"""The default method: learned widths and error-compensating rounding; at best effort, guided and distilled too."""

from dataclasses import replace
from functools import partial

from ...schemas.variants import Recipe, Target
from ..activations import BYTE, input_grids, result_grids
from ..analysis import Analysis
from ..compensation import compensate
from ..distillation import distil
from ..equalization import can_equalize
from ..formats import Draft, InputFormat
from ..penalty import Limits
from ..progress import Progress
from ..search import smallest
from ..study import Study
from ..widths import choose_widths

SAMPLES, SAMPLES_WHEN_WIDE, WIDE_BITS = 512, 128, 6
QUICK_TRIES, BEST_TRIES = 5, 3
BEST_SAVES = 0.75  # Best effort keeps the same accuracy at no less than about this share of the width.
DELICATE_LOSS, FELT_SHARE = 1e-3, 0.1
WORTH_TRAINING = 0.015  # Below this drop, the noise of training undoes more than training gains.


def make(study: Study, recipe: Recipe, progress: Progress, equalizing: bool = True) -> Draft:
    """Without `equalizing`, the weights suit plain grids, which another method may then choose afresh."""
    attempt = partial(_most_accurate, equalizing=equalizing)
    if recipe.max_drop is None:
        return attempt(study, recipe, progress)
    quick, best = recipe.but(effort="quick"), recipe.but(effort="best")
    limits = Limits.of(study.network, recipe)
    low, high = limits.widths[0], limits.average_bits
    study.analysis(SAMPLES, progress.part(0, 0.1))
    draft = smallest(attempt, study, quick, progress.part(0.1, 0.5), (low, high), QUICK_TRIES)
    draft = draft or attempt(study, quick, progress.part(0.5, 0.55))
    rest = progress.part(0.55, 1)
    if study.validate(draft).keeps(recipe.max_drop):
        if recipe.effort == "quick":
            return draft
        bits = (max(low, BEST_SAVES * draft.average_bits), draft.average_bits)
        return smallest(attempt, study, best, rest, bits, BEST_TRIES) or replace(draft, effort="best")
    widest = (recipe.target or Target()).widest_bits
    if recipe.bits is None and high > WIDE_BITS and recipe.activation_bits is None and widest > recipe.input_bits:
        return make(study, recipe.but(activation_bits=widest), rest, equalizing)
    return attempt(study, best, rest)


def _most_accurate(study: Study, recipe: Recipe, progress: Progress, equalizing: bool) -> Draft:
    network, limits, is_best = study.network, Limits.of(study.network, recipe), recipe.effort == "best"
    closed_form = progress.part(0, 0.1 if is_best else 1)
    wide = limits.average_bits >= WIDE_BITS and recipe.input_bits >= BYTE and not is_best
    analysis = study.analysis(SAMPLES_WHEN_WIDE if wide else SAMPLES, closed_form.part(0, 0.6))
    widths, delicate = _widths(analysis, limits, recipe.input_bits)
    inputs, to_equalize = _input_formats(analysis, recipe.input_bits, delicate)
    guides = study.guides(analysis, progress.part(0.1, 0.45)) if is_best else {}
    rounding = progress.part(0.45, 0.55) if is_best else closed_form.part(0.6, 1)
    draft = compensate(
        analysis, widths, inputs, guides, to_equalize if equalizing else (), rounding.part(0, 1, "Rounding the weights")
    )
    results = result_grids(network, analysis.spreads, draft.inputs)
    draft.results = {name: grid for name, grid in results.items() if name not in delicate}
    if is_best and (drop := study.validate(draft).drop) > WORTH_TRAINING:
        trained = distil(study, recipe, draft, progress.part(0.55, 1, "Training"))
        draft = trained if study.validate(trained).drop < drop else draft
    return replace(draft, effort=recipe.effort)


def _widths(analysis: Analysis, limits: Limits, input_bits: int) -> tuple[dict[str, int], set[str]]:
    """Each layer's width, and the activations whose 8-bit noise would be felt beside the weights' own."""
    layers, losses = [*analysis.network.layers.values()], analysis.activation_losses
    # A layer that looks idle in a few samples is seldom as idle in all, so none goes far below the average.
    least = max(bits for bits in limits.widths if bits <= max(1, limits.average_bits - 1))
    allowed = [bits for bits in limits.widths if bits >= least]
    if input_bits == BYTE and allowed[-2:] == [BYTE - 1, BYTE] and max(losses.values(), default=0) <= DELICATE_LOSS:
        allowed.pop()  # The eighth bit needs slower kernels.
    chosen = choose_widths(lambda n, bits: analysis.predicted_loss(layers[n], bits), replace(limits, widths=allowed))
    felt = DELICATE_LOSS
    if max(losses.values(), default=0) > felt:
        felt = max(felt, FELT_SHARE * sum(map(analysis.predicted_loss, layers, chosen)))
    return dict(zip(analysis.network.layers, chosen, strict=True)), {name for name in losses if losses[name] > felt}


def _input_formats(analysis: Analysis, bits: int, delicate: set[str]) -> tuple[dict[str, InputFormat], set[str]]:
    """A grid for each operand, and those of them that need a gain for each channel.

    A delicate 8-bit operand that cannot have one stays in float, and the report lists its operator.
    """
    network, grids = analysis.network, input_grids(analysis.network, analysis.spreads, bits)
    coarse = {name for name, grid in grids.items() if grid.bits < BYTE}
    delicate = {name for name, grid in grids.items() if grid.bits == BYTE and name in delicate}
    to_equalize = {name for name in coarse | delicate if can_equalize(network, name)}
    return {name: grid for name, grid in grids.items() if name not in delicate - to_equalize}, to_equalize
