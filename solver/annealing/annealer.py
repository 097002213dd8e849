"""Simulated annealing of a layout. What it overfills is fined ever more, until it fits."""

from math import inf
from time import monotonic

import numpy as np

from ..heuristics.construction import Paced
from ..ledger import Ledger
from ..options import Option
from .feedback import Feedback
from .layout import Layout
from .prospects import Prospects

# Prices are in units of a task's share of the objective.
HOT, COLD = 0.06, 0.004
FIRST_FINE, LEAST_FINE, MOST_FINE = 3, 0.3, 1e6
STERNER, MILDER = 1.3, 0.98  # from one sweep to the next
# Stages, as shares of a run.
SORTED, SETTLING = 0.2, 0.7  # rehearsals begin at the first, and fines stop falling at the second
OVERTIME = 2  # a run may go on until here, while it has no plan
HOPE = 1.005  # times the best plan. A run that costs more before its first plan is given up
CROWDED = 1.1  # a layout with a room fuller than this is not worth rehearsing


class Annealer:
    """One run. It starts from an option for each task, and moves among `choices` that are all `paced`."""

    def __init__(
        self, ledger: Ledger, options: dict[str, Option], choices: dict[str, list[Option]], paced: Paced, seed: int
    ) -> None:
        self.ledger, self.paced, self.random = ledger, paced, np.random.default_rng(seed)
        self.layout = layout = Layout(ledger.instance)
        layout.move(options.values())
        self.unit = layout.price / len(options) or 1
        self.prospects = Prospects(layout, choices)
        layout.fines = [FIRST_FINE * self.unit] * len(layout.fines)
        self.feedback = Feedback(ledger.whole, layout, self.unit)
        self.lowest = inf  # of this run's plans
        self.gain = 0.0

    def run(self, sweeps: int, seconds: float) -> float:
        """Cool within the sweeps or the seconds, whichever end first. Says by what share it beat the best plan."""
        ledger, layout, began_s = self.ledger, self.layout, monotonic()
        for sweep in range(OVERTIME * sweeps):
            stage = max(sweep / sweeps, (monotonic() - began_s) / max(seconds, 1e-3))
            hopeless = stage > SORTED and self.lowest == inf and layout.price > ledger.cutoff * HOPE
            if ledger.over() or hopeless or stage > (1 if self.lowest < inf else OVERTIME):
                break
            self._sweep(self.unit * HOT * (COLD / HOT) ** min(stage, 1))
            self._fine(MILDER if stage < SETTLING else 1)
            promising = not layout.overfull and layout.price < min(self.lowest, ledger.cutoff)
            due = sweep % (2 if self.feedback.late else 4) == 0
            if stage > SORTED and max(layout.loads) < CROWDED and (promising or due):
                self._rehearse()
        return self.gain

    def _sweep(self, temperature: float) -> None:
        """Each transfer takes its best route, and each task gets one chance to move."""
        layout, prospects = self.layout, self.prospects
        for leg in list(layout.ways):
            layout.reroute([leg])
        prospects.refresh()
        for name in prospects.tasks:
            options, expected = prospects.pick(name, temperature, self.random)
            if options:
                before = [layout.options[option.task] for option in options]
                if layout.move(options) > max(expected, 0) + self.random.exponential(temperature):
                    layout.move(options := before)
                prospects.note(options)

    def _fine(self, otherwise: float) -> None:
        layout = self.layout
        factors = np.where(np.greater(layout.loads, layout.limits), STERNER, otherwise)
        # No step may gain by overfilling a room to save time.
        least = max(LEAST_FINE * self.unit, max(layout.haste.values()) * layout.instance.period_us)
        layout.fines = np.clip(factors * layout.fines, least, MOST_FINE * self.unit).tolist()

    def _rehearse(self) -> None:
        if (plan := self.feedback.rehearse(self.layout.draft(self.paced.modes))) and self.paced.holds(plan):
            self.lowest = min(self.lowest, plan.objective)
            self.gain += self.ledger.offer(plan)
            self.ledger.report()
