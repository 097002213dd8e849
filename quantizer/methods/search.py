"""Finding the smallest variant that keeps an accuracy, for any method that can make one of a given size."""

from collections.abc import Callable

from ...schemas.variants import Recipe
from ..formats import Draft
from ..penalty import Limits
from ..progress import Progress
from ..study import Study

FEWEST_USEFUL_BITS = 2

Method = Callable[[Study, Recipe, Progress], Draft]


def smallest(
    attempt: Method, study: Study, recipe: Recipe, progress: Progress, bits: tuple[float, float], tries: int
) -> Draft | None:
    """The smallest of `tries` attempts that keeps `recipe.max_drop`, bisecting on the average width within `bits`."""
    assert recipe.max_drop is not None
    (low, high), found = bits, None
    for number in range(tries):
        middle = (low * high) ** 0.5  # A bit saved is worth more to a narrow variant, so look closer there.
        sized = recipe.but(bits=middle, activation_bits=recipe.input_bits, max_drop=None)
        draft = attempt(study, sized, progress.part(number / tries, (number + 1) / tries))
        if study.validate(draft).keeps(recipe.max_drop):
            high, found = middle, draft
        else:
            low = middle
        if high - low < 0.05:
            break
    return found


def sized(attempt: Method, study: Study, recipe: Recipe, progress: Progress, limits: Limits, tries: int) -> Draft:
    """With `max_drop`, the smallest of `tries` attempts that keeps it; failing that, and otherwise, the widest."""
    if recipe.max_drop is None or limits.average_bits <= FEWEST_USEFUL_BITS:
        return attempt(study, recipe, progress)
    searching = tries / (tries + 1)
    bits = (FEWEST_USEFUL_BITS, limits.average_bits)
    found = smallest(attempt, study, recipe, progress.part(0, searching), bits, tries)
    return found or attempt(study, recipe, progress.part(searching, 1))
