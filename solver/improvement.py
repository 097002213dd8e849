"""Better plans without proof. Three methods share the time, and the one that has paid lately gets the most."""

from random import Random
from time import monotonic

from .construction import construct, dispatch, some_haste
from .greedy import Taste
from .ledger import Ledger
from .neighbourhoods import Neighbourhoods
from .orders import by_urgency, latest_starts_us, respecting_inputs
from .plan import Draft, Plan
from .rebuilding import Rebuilder

FIRST_RESTARTS = 8
MOST_DISPATCHED = 400  # tasks, as each may be looked at again for every other that is placed
SLICE_S = 0.05
MEMORY = 0.8  # of a method's merit, from one turn to the next
LEAST_MERIT = 0.03
DRIFT_MERIT = 0.2


class Improver:
    """One thread's search for better plans."""

    def __init__(self, ledger: Ledger, seed: int) -> None:
        self.ledger, self.instance, self.random = ledger, ledger.instance, Random(seed)
        self.neighbourhoods = Neighbourhoods(ledger, self.random)
        self.rebuilder: Rebuilder | None = None
        self.rebuilt_from: Plan | None = None
        self.merits = {self._restart: 0.3, self._rebuild: 0.3, self._solve_near: 0.3}
        self.charges = dict.fromkeys(self.merits, 0.0)  # the time that each has had, over its merit then

    def begin(self) -> None:
        """The first plans: one that ends each task soonest, and a few more if latency is what counts."""
        ledger, haste = self.ledger, self.instance.price_per_us
        if haste or not ledger.best:
            ledger.offer(construct(ledger, Draft(), by_urgency(ledger.whole, {}), Taste(haste or 1)))
        until_s = monotonic() + SLICE_S
        for _ in range(FIRST_RESTARTS if haste else 0):
            if not ledger.over() and monotonic() < until_s:
                self._restart()

    def run(self, seconds: float) -> None:
        ledger, until_s = self.ledger, monotonic() + seconds
        while not ledger.over() and (began_s := monotonic()) < until_s:
            method = min(self.charges, key=self.charges.__getitem__) if ledger.best else self._restart
            paid = method()
            while monotonic() < began_s + SLICE_S and not ledger.over():
                paid = max(paid, method())
            self.merits[method] = MEMORY * self.merits[method] + (1 - MEMORY) * paid
            self.charges[method] += (monotonic() - began_s) / (self.merits[method] + LEAST_MERIT)
            ledger.report()

    def _restart(self) -> bool:
        """One pass of the list scheduler, with a varied order, taste and modes."""
        ledger, random = self.ledger, self.random
        latest_us = latest_starts_us(ledger.whole, {}, random, random.choice((0.05, 0.3, 0.6)))
        taste = Taste(some_haste(self.instance, ledger.best, random), random.choice((0, 0.5, 1)))
        if len(latest_us) <= MOST_DISPATCHED and random.random() < 0.3:
            weight = random.choice((1e-6, 0.1, 1))
            return ledger.offer(dispatch(ledger, {name: weight * at_us for name, at_us in latest_us.items()}, taste))
        modes = {board.id: random.choice(board.modes) for board in self.instance.boards.all if board.modes}
        return ledger.offer(construct(ledger, Draft(modes=modes), respecting_inputs(self.instance, latest_us), taste))

    def _rebuild(self) -> bool:
        """The walk goes on from where it was, unless another method has found a better plan since."""
        ledger, best = self.ledger, self.ledger.best
        assert best
        if not self.rebuilder or self.rebuilt_from is not best:
            self.rebuilder, self.rebuilt_from = Rebuilder(ledger.whole, best, self.random), best
        if paid := ledger.offer(plan := self.rebuilder.step()):
            self.rebuilt_from = plan
        return paid

    def _solve_near(self) -> float:
        """A neighbourhood that is solved in time has some merit even so: the search drifts over a plateau."""
        assert self.ledger.best
        result = self.neighbourhoods.step(self.ledger.best)
        return self.ledger.offer(result.plan) or DRIFT_MERIT * result.finished
