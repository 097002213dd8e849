"""The default method: learned widths, error-compensating rounding and, at best effort, distillation."""

from dataclasses import replace

from ...schemas.variants import Recipe, Target
from ..activations import BYTE, input_grids, result_grids
from ..compensation import compensate
from ..distillation import distil
from ..formats import Draft
from ..penalty import Limits
from ..progress import Progress
from ..search import smallest
from ..study import Study
from ..widths import choose_widths

SAMPLES, SAMPLES_WHEN_WIDE, WIDE_BITS = 512, 128, 6
QUICK_TRIES, BEST_TRIES = 5, 2
BEST_SAVES = 0.7  # Distillation keeps the same accuracy at no less than about this share of the width.


def make(study: Study, recipe: Recipe, progress: Progress) -> Draft:
    if recipe.max_drop is None:
        return _most_accurate(study, recipe, progress)
    quick, best = recipe.but(effort="quick"), recipe.but(effort="best")
    limits = Limits.of(study.network, recipe)
    low, high = limits.widths[0], limits.average_bits
    study.analysis(SAMPLES, progress.part(0, 0.1))
    draft = smallest(_most_accurate, study, quick, progress.part(0.1, 0.5), (low, high), QUICK_TRIES)
    draft = draft or _most_accurate(study, quick, progress.part(0.5, 0.55))
    if study.validate(draft).keeps(recipe.max_drop):
        if recipe.effort == "quick":
            return draft
        high = min(high, draft.average_bits)
        bits = (max(low, BEST_SAVES * high), high)
        return smallest(_most_accurate, study, best, progress.part(0.55, 1), bits, BEST_TRIES) or draft
    widest = (recipe.target or Target()).widest_bits
    if high > WIDE_BITS and recipe.activation_bits is None and widest > recipe.input_bits:
        return make(study, recipe.but(activation_bits=widest), progress.part(0.55, 1))
    return _most_accurate(study, best, progress.part(0.55, 1))


def _most_accurate(study: Study, recipe: Recipe, progress: Progress) -> Draft:
    network, limits, trains = study.network, Limits.of(study.network, recipe), recipe.effort == "best"
    first, rest = progress.part(0, 0.05 if trains else 1), progress.part(0.05, 1, "Training")
    wide = limits.average_bits >= WIDE_BITS and recipe.input_bits >= BYTE
    analysis = study.analysis(SAMPLES_WHEN_WIDE if wide else SAMPLES, first.part(0, 0.6))
    layers = [*network.layers.values()]
    if recipe.input_bits == BYTE and limits.widths[-2:] == [BYTE - 1, BYTE]:
        limits = replace(limits, widths=limits.widths[:-1])  # The eighth bit needs slower kernels, and gains nothing.
    chosen = choose_widths(lambda number, bits: analysis.predicted_loss(layers[number], bits), limits)
    widths = dict(zip(network.layers, chosen, strict=True))
    inputs = input_grids(network, analysis.spreads, recipe.input_bits)
    draft = compensate(analysis, widths, inputs, first.part(0.6, 1, "Rounding the weights"))
    draft.results = result_grids(network, analysis.spreads, inputs)
    if not trains:
        return draft
    trained = distil(study, recipe, draft, rest)
    kept = min(trained, draft, key=lambda candidate: study.validate(candidate).drop)
    kept.effort = "best"
    return kept
