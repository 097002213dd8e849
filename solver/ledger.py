"""What one solve knows so far: its best plan, its bound, and the time that is left."""

import threading
from collections.abc import Callable
from math import inf
from time import monotonic

from ..schemas import Mapping
from .instance import Instance
from .options import Option
from .plan import GAP, Plan
from .space import Space, worthwhile

WORTH_FINDING = 1 - 0.9 * GAP  # of the best objective; proving that there is nothing below it proves the optimum


class Ledger:
    """Every part of the search reports here, and asks here whether to go on."""

    def __init__(
        self,
        instance: Instance,
        end_s: float,
        first_found: bool,
        stop: threading.Event | None,
        on_progress: Callable[["Ledger"], None] | None,
    ) -> None:
        self.instance, self.end_s, self.first_found = instance, end_s, first_found
        self._stop, self._on_progress = stop, on_progress
        self.best: Plan | None = None
        self.bound = 0.0
        self.whole = self._narrowed = Space(instance, worthwhile(instance))

    @property
    def left_s(self) -> float:
        return self.end_s - monotonic()

    @property
    def cutoff(self) -> float:
        """Only plans that cost no more than this are still sought."""
        return self.best.objective * WORTH_FINDING if self.best else inf

    def over(self) -> bool:
        return self.bound >= self.cutoff or (self.first_found and self.best is not None) or self.halted()

    def halted(self) -> bool:
        return self.left_s <= 0 or bool(self._stop and self._stop.is_set())

    def space(self, keep: Callable[[Option], bool] | None = None) -> Space:
        """Where a better plan could still be, among all options or among some."""
        narrowed = self._narrowed
        if narrowed.cutoff > self.cutoff and not narrowed.empty:
            self._narrowed = narrowed = Space(self.instance, narrowed.options, self.cutoff)
        if keep is None or narrowed.empty:
            return narrowed
        kept = {name: list(filter(keep, options)) for name, options in narrowed.options.items()}
        return Space(self.instance, kept, self.cutoff)

    def offer(self, plan: Plan | None) -> None:
        if plan and plan.within_limits and (not self.best or plan.objective < self.best.objective):
            self.best = plan
            self._report()

    def prove(self, bound: float) -> None:
        if bound > self.bound:
            self.bound = bound
            self._report()

    def mapping(self) -> Mapping:
        if self.best:
            return self.best.mapping(self.bound)
        return Mapping(status="infeasible") if self.bound == inf else Mapping(status="unknown", bound=self.bound)

    def _report(self) -> None:
        if self._on_progress:
            self._on_progress(self)
