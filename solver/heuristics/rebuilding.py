"""Ruin and recreate: lift a few tasks and their readers off a plan, and let the list scheduler put them back."""

from random import Random

from ...schemas.closure import reached
from ..plan import Draft, Plan
from ..space import Space
from .construction import Paced, some_haste
from .greedy import ListScheduler, Taste
from .orders import by_start, by_urgency
from .timetable import Timetable

MOST_LIFTED = 8  # tasks that are placed afresh in one step, unless a processor is emptied
TEMPERATURE = 0.02  # the rise that a step is typically allowed, as a share of a task's part of the objective
STEPS_PER_ORDER = 25


class Rebuilder:
    """A walk from plan to plan, which may go uphill a little."""

    def __init__(self, space: Space, plan: Plan, random: Random) -> None:
        self.space, self.instance, self.random = space, space.instance, random
        self.table, self.plan, self.score = Timetable.of(plan), plan, self._score(plan)
        self.paced = Paced(space, self.table.modes, {option.processor for option in plan.options.values()})
        self.ranks: dict[str, int] = {}

    def step(self) -> Plan | None:
        """Gives the plan that it moved to, if it did."""
        random, table = self.random, self.table.copy()
        if not self.ranks or not random.randrange(STEPS_PER_ORDER):
            noisy = by_urgency(self.space, table.options, random, random.choice((0.1, 0.5)))
            order = noisy if random.random() < 0.7 else by_start(self.instance, self.plan)
            self.ranks = {name: rank for rank, name in enumerate(order)}
        free, banned, opened = self._ruin()
        lifted = sorted(
            reached(free, lambda name: (r for r, _ in self.instance.readers[name])), key=self.ranks.__getitem__
        )
        loyal = random.random() < (0.5 if self.instance.price_per_us else 0.9)
        wish = Draft({name: table.options[name] for name in lifted if loyal and name not in free})
        for name in reversed(lifted):
            table.remove(name)
        taste = Taste(some_haste(self.instance, self.plan, random), random.choice((0, 0.5, 1)), paid=opened)
        scheduler = ListScheduler(self.space, table, wish, taste)
        for name in lifted:
            choices = self.paced.choices(name)
            if not scheduler.place(name, [o for o in choices if o.processor != banned] if name in free else choices):
                return None
        plan = table.plan()
        rise = random.expovariate(1) * TEMPERATURE * self.score / len(plan.options)
        if (score := self._score(plan)) > self.score + rise or not plan.within_limits or not self.paced.holds(plan):
            return None
        self.table, self.plan, self.score = table, plan, score
        return plan

    def _score(self, plan: Plan) -> float:
        """The objective. As most steps leave the latency as it is, the responses near it count a little too."""
        if not self.instance.price_per_us:
            return plan.objective
        near = sum((response_us / (plan.latency_us or 1)) ** 8 for response_us in plan.responses_us.values())
        return plan.objective + self.instance.price_per_us * plan.latency_us * (near / len(plan.options)) ** (1 / 8)

    def _ruin(self) -> tuple[set[str], str | None, set[str]]:
        """Tasks to place afresh, a processor that they must avoid, and any that they may use as if it were free."""
        random, plan, names = self.random, self.plan, list(self.plan.options)
        seed = self._critical() if self.instance.price_per_us and random.random() < 0.7 else random.choice(names)
        host, count, kind = plan.options[seed].processor, random.randint(1, MOST_LIFTED), random.random()
        if kind < 0.3:
            return {seed}, host, set()
        if kind < 0.5:
            return set(self._upstream(seed)[:count]), None, set()
        other = random.choice(self.space.hosts[seed])
        there = [name for name in names if plan.options[name].processor in (host, other)]
        if kind < 0.6 and self.instance.prices[host]:
            return {name for name in there if plan.options[name].processor == host}, host, {other}
        return {seed, *random.sample(there, min(count, len(there)))}, None, {other}

    def _critical(self) -> str:
        responses_us = self.plan.responses_us
        return self.random.choice(self._upstream(max(responses_us, key=responses_us.__getitem__)))

    def _upstream(self, task: str) -> list[str]:
        """The task, the input of it that ends last, and so on."""
        path, responses_us = [task], self.plan.responses_us
        while sources := [s.source for s in self.instance.inputs[path[-1]] if s.source in responses_us]:
            if (last := max(sources, key=responses_us.__getitem__)) in path:
                break
            path.append(last)
        return path
