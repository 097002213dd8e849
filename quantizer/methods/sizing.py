"""Turns a way to make the most accurate variant within limits into one that also takes `max_drop`."""

from ...schemas.variants import Recipe
from ..formats import Draft
from ..penalty import Limits
from ..progress import Progress
from ..search import Method, smallest
from ..study import Study

FEWEST_USEFUL_BITS = 2


def sized(attempt: Method, study: Study, recipe: Recipe, progress: Progress, limits: Limits, tries: int) -> Draft:
    """With `max_drop`, the smallest of `tries` attempts that keeps it; failing that, and otherwise, the widest."""
    if recipe.max_drop is None or limits.average_bits <= FEWEST_USEFUL_BITS:
        return attempt(study, recipe, progress)
    searching = tries / (tries + 1)
    bits = (FEWEST_USEFUL_BITS, limits.average_bits)
    found = smallest(attempt, study, recipe, progress.part(0, searching), bits, tries)
    return found or attempt(study, recipe, progress.part(searching, 1))
