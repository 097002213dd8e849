"""Large-neighbourhood search: CP-SAT solves a few tasks exactly, while the rest of a plan keeps its shape."""

from random import Random

from .ledger import Ledger
from .model import PACKING, SEQUENCING, Detail, Frames, Model
from .orders import by_start
from .plan import Plan
from .program import TooLarge
from .space import Space

NEIGHBOURHOOD_S = 0.1
MOST_HOSTS = 6  # that the tasks of a neighbourhood may move to, beside their own


class Neighbourhoods:
    """Each kind grows while it is solved in time, and shrinks when it is not."""

    def __init__(self, ledger: Ledger, random: Random) -> None:
        self.ledger, self.instance, self.random = ledger, ledger.instance, random
        self.current: Plan | None = None  # as good as the best, but it may have drifted away from it
        self.sizes = dict.fromkeys((self._window, self._cluster, self._hosted), 8.0)

    def step(self, best: Plan) -> Plan | None:
        """Free some tasks, keep the others where they are and in their order, and solve that exactly."""
        instance, ledger = self.instance, self.ledger
        plan = self.current if self.current and self.current.objective <= best.objective else best
        pick = self.random.choice(list(self.sizes))
        free = set(pick(plan, min(len(plan.options), round(self.sizes[pick]))))
        hosts = self._hosts(plan, free)
        options = {
            name: [o for o in ledger.whole.options[name] if o.processor in hosts or o.processor == own.processor]
            if name in free
            else list(filter(own.matches, instance.options[name]))
            for name, own in plan.options.items()
        }
        space = Space(instance, options, plan.objective * (1 + 1e-9))
        if space.empty:
            return None
        try:
            model = Model(ledger, space, Detail(Frames.ALL, instance.contested, instance.contested), stand_ins=False)
        except TooLarge:
            self.sizes[pick] = max(2, self.sizes[pick] / 2)
            return None
        assert model.timing
        model.timing.keep_order(plan, plan.options.keys() - free)
        if not instance.price_per_us:
            model.hint(plan)
        style = (SEQUENCING if instance.price_per_us else PACKING) | {"random_seed": self.random.randrange(2**30)}
        result = model.solve(NEIGHBOURHOOD_S * max(1, model.program.size / 3000), style)
        self.sizes[pick] = min(len(options), max(2, self.sizes[pick] * (1.15 if result.finished else 0.85)))
        if result.plan and result.plan.within_limits and result.plan.objective <= plan.objective:
            self.current = result.plan
        return result.plan

    def _hosts(self, plan: Plan, free: set[str]) -> set[str]:
        own = list(dict.fromkeys(plan.options[name].processor for name in sorted(free)))
        others = [name for name in self.instance.processors if name not in own]
        self.random.shuffle(own)
        self.random.shuffle(others)
        return {*(own[: MOST_HOSTS - 1] + others)[:MOST_HOSTS]}

    def _window(self, plan: Plan, size: int) -> list[str]:
        """Tasks that start at about the same time."""
        order = by_start(self.instance, plan)
        first = self.random.randint(-size // 2, len(order) - size // 2)
        return order[max(0, min(first, len(order) - size)) :][:size]

    def _cluster(self, plan: Plan, size: int) -> list[str]:
        """Tasks that are joined by streams."""
        instance, taken, near = self.instance, dict[str, None](), list[str]()
        while len(taken) < size:
            name = near.pop(self.random.randrange(len(near))) if near else self.random.choice(list(instance.tasks))
            if name in instance.tasks and name not in taken:
                taken[name] = None
                near += [stream.source for stream in instance.inputs[name]] + [r for r, _ in instance.readers[name]]
        return list(taken)

    def _hosted(self, plan: Plan, size: int) -> list[str]:
        """Tasks on a few processors, as near in time as they can be."""
        ranks = {name: self.random.random() for name in self.instance.processors}
        order = by_start(self.instance, plan)
        return sorted(order, key=lambda name: ranks[plan.options[name].processor])[:size]
