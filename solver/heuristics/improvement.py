"""Better plans without proof. Several methods share the time, and the one that has paid lately gets the most."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from random import Random
from time import monotonic

from ..instance import MANY_TASKS
from ..ledger import Ledger
from ..plan import Draft, Plan
from .aiming import Aim
from .construction import construct, dispatch, some_haste
from .greedy import Taste
from .neighbourhoods import Neighbourhoods
from .orders import by_urgency, latest_starts_us, respecting_inputs
from .rebuilding import Rebuilder

FIRST_RESTARTS = 8
MOST_DISPATCHED = 400  # tasks, as each may be looked at again for every other that is placed
MANY_TRIALS = 20_000  # of a frame on an option
SLICE_S = 0.05
MEMORY = 0.8  # of a method's merit, from one turn to the next
GOOD_GAIN_PER_S = 0.002  # of the objective, which earns full merit


class Improver:
    """One thread's search for better plans."""

    def __init__(self, ledger: Ledger, seed: int, anneal: Callable[[], float] | None = None) -> None:
        self.ledger, self.instance, self.random = ledger, ledger.instance, Random(seed)
        self.neighbourhoods = Neighbourhoods(ledger, self.random)
        self.anneal, self.aim = anneal, cache(lambda: Aim(ledger))
        self.rebuilder: Rebuilder | None = None
        self.rebuilt_from: Plan | None = None
        timed = bool(self.instance.price_per_us)
        # What each is worth while nothing pays. Latency has wide plateaus, over which neighbourhoods drift best.
        floors = {
            self._restart: 0.02,
            anneal: 1,
            self._aim if timed and len(self.instance.tasks) > MANY_TASKS else None: 0.2,
            self._rebuild: 0.05,
            self._solve_near: 0.15 if timed else 0.03,
        }
        self.floors = {method: floor for method, floor in floors.items() if method}
        self.merits = dict.fromkeys(self.floors, 0.3)
        self.charges = dict.fromkeys(self.merits, 0.0)  # the time that each has had, over its merit then

    def begin(self) -> None:
        """The first plans end each task soonest. On a large problem, the very first looks at only one option a task."""
        ledger, haste = self.ledger, self.instance.price_per_us
        if haste or not ledger.best:
            order, tasks = by_urgency(ledger.whole, {}), self.instance.tasks
            if sum(len(tasks[name].frames) * len(each) for name, each in ledger.whole.options.items()) > MANY_TRIALS:
                ledger.offer(construct(ledger, Draft(), order, Taste(haste or 1, tries=1)))
            if not ledger.over():
                ledger.offer(construct(ledger, Draft(), order, Taste(haste or 1)))
        until_s = monotonic() + SLICE_S
        for _ in range(FIRST_RESTARTS if haste else 0):
            if not ledger.over() and monotonic() < until_s:
                self._restart()

    def run(self, seconds: float) -> None:
        ledger, until_s = self.ledger, monotonic() + seconds
        while not ledger.over() and monotonic() < until_s:
            method = min(filter(self._is_possible, self.charges), key=self.charges.__getitem__)
            with ledger.turn if self.anneal and ledger.stubborn and method != self.anneal else nullcontext():
                gain, began_s = 0.0, monotonic()
                while monotonic() < began_s + SLICE_S and not ledger.over():
                    gain += method()
            spent_s = monotonic() - began_s
            merit = min(1, gain / (spent_s * GOOD_GAIN_PER_S)) if gain else 0
            self.merits[method] = MEMORY * self.merits[method] + (1 - MEMORY) * merit
            self.charges[method] += spent_s / (self.merits[method] + self.floors[method])
            ledger.report()

    def _is_possible(self, method: Callable[[], float]) -> bool:
        if method == self.anneal:
            return self.ledger.stubborn
        return method == self._restart or self.ledger.best is not None

    def _restart(self) -> float:
        """One pass of the list scheduler, with a varied order, taste and modes."""
        ledger, random = self.ledger, self.random
        latest_us = latest_starts_us(ledger.whole, {}, random, random.choice((0.05, 0.3, 0.6)))
        taste = Taste(some_haste(self.instance, ledger.best, random), random.choice((0, 0.5, 1)))
        if len(latest_us) <= MOST_DISPATCHED and random.random() < 0.3:
            weight = random.choice((1e-6, 0.1, 1))
            return ledger.offer(dispatch(ledger, {name: weight * at_us for name, at_us in latest_us.items()}, taste))
        modes = {board.id: random.choice(board.modes) for board in self.instance.boards.all if board.modes}
        return ledger.offer(construct(ledger, Draft(modes=modes), respecting_inputs(self.instance, latest_us), taste))

    def _rebuild(self) -> float:
        """The walk goes on from where it was, unless another method has found a better plan since."""
        ledger, best = self.ledger, self.ledger.best
        assert best
        if not self.rebuilder or self.rebuilt_from is not best:
            self.rebuilder, self.rebuilt_from = Rebuilder(ledger.whole, best, self.random), best
        if gain := ledger.offer(plan := self.rebuilder.step()):
            self.rebuilt_from = plan
        return gain

    def _aim(self) -> float:
        assert self.ledger.best
        return self.ledger.offer(self.aim().step(self.ledger.best))

    def _solve_near(self) -> float:
        assert self.ledger.best
        return self.ledger.offer(self.neighbourhoods.step(self.ledger.best))
