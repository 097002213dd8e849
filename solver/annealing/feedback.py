"""What rehearsals teach a layout, which knows nothing of time: which steps to hurry, and where steps queue."""

from collections import defaultdict
from collections.abc import Hashable

from ..instance import Stream
from ..plan import Draft, Plan
from ..space import Space
from .layout import Layout
from .rehearsal import Rehearsal
from .repetition import repeated
from .steps import Run, Step, steps_of

UPTAKE = 0.3  # of what one rehearsal shows, into a running mean
FADING = 0.97  # of haste, from one rehearsal to the next
MOST_HASTE = 25  # units for a period's delay. With more, the layout lurches from one extreme to another
VERY_LATE = 0.2  # of a period. It earns full blame, and any lateness earns this share of it
BRIM, SHAVING = 0.97, 0.004  # when a rehearsal cannot repeat, a processor fuller than the one gives up the other


class Feedback:
    """A step that takes full blame pays half as much again for delay, and `unit` more for a period of it."""

    def __init__(self, space: Space, layout: Layout, unit: float) -> None:
        self.space, self.layout, self.unit, self.period_us = space, layout, unit, space.instance.period_us
        self.queues_us: dict[Hashable, float] = defaultdict(float)  # by the key of a step
        self.late = False

    def rehearse(self, draft: Draft) -> Plan | None:
        """Learn from the layout's draft, and give its plan if it has one."""
        rehearsal = Rehearsal(steps_of(self.space, draft), self.period_us, self.queues_us)
        self._hurry(culprits := rehearsal.culprits())
        self._note_queues(rehearsal.queued_us())
        self.late = bool(culprits)
        if self.late or self.layout.overfull:
            return None
        if not (plan := repeated(self.space.instance, draft, rehearsal)):
            self._shave()
        return plan

    def _hurry(self, culprits: dict[Step, float]) -> None:
        haste, blames, step_price = self.layout.haste, defaultdict(float), self.unit / self.period_us
        for step, late_us in culprits.items():
            blame = min(1, VERY_LATE + late_us / (VERY_LATE * self.period_us))
            blames[_payer(step)] = max(blames[_payer(step)], blame)
        for payer, price in haste.items():
            haste[payer] = min(FADING * price + blames[payer] * (step_price + price / 2), MOST_HASTE * step_price)

    def _note_queues(self, queued_us: dict[Step, int]) -> None:
        """A room's toll is what its queues cost, spread over its load. A transfer queues for its fullest link."""
        layout, visits = self.layout, defaultdict(list)
        for step, queue_us in queued_us.items():
            self.queues_us[step.key] += UPTAKE * (queue_us - self.queues_us[step.key])
            holders = (step.option.processor,) if isinstance(step, Run) else step.route.channels
            if holders:
                visits[max(map(layout.room, holders), key=layout.loads.__getitem__)].append((queue_us, step))
        for room in range(len(layout.loads)):
            longest = {
                step.key[0]: (layout.haste[_payer(step)], us) for us, step in sorted(visits[room], key=lambda v: v[0])
            }
            cost = sum(haste * queue_us for haste, queue_us in longest.values())
            typical_us = cost and cost / sum(haste for haste, _ in longest.values())
            layout.tolls[room] += UPTAKE * (cost / max(layout.loads[room], 0.2) - layout.tolls[room])
            layout.queues_us[room] += UPTAKE * (typical_us - layout.queues_us[room])

    def _shave(self) -> None:
        layout = self.layout
        for room in map(layout.room, self.space.instance.processors):
            if layout.loads[room] > BRIM:
                layout.limits[room] = min(layout.limits[room], layout.loads[room]) - SHAVING


def _payer(step: Step) -> str | Stream:
    return step.option.task if isinstance(step, Run) else step.leg.stream
