"""Whole plans from the list scheduler: from nothing, from another problem's mapping, or from a relaxation's draft."""

from collections.abc import Collection
from heapq import heappop, heappush
from random import Random

from ...schemas import Mapping, Mode
from ...schemas.units import US_PER_MS
from ..instance import Instance
from ..ledger import Ledger
from ..options import Option
from ..plan import Draft, Leg, Plan
from ..space import Space
from .greedy import ListScheduler, Taste
from .orders import Front, by_start, by_urgency
from .timetable import Timetable

PATIENT = 1e-12  # a haste that only breaks ties


class Paced:
    """The options that are true to some modes and some set of hosts."""

    def __init__(self, space: Space, modes: dict[str, Mode], hosts: Collection[str]) -> None:
        self.space, self.boards, self.modes = space, space.instance.boards, modes
        self.paces = {name: self.boards.pace(name, modes, hosts) for name in self.boards.pacing}

    def choices(self, task: str) -> list[Option]:
        return list(filter(self._true, self.space.options[task])) if self.paces else self.space.options[task]

    def twins(self, options: dict[str, Option]) -> dict[str, Option]:
        """The same variants on the same processors, where those run at all."""
        every = self.space.instance.options
        twins = (
            twin for name, own in options.items() for twin in every[name] if twin.matches(own) and self._true(twin)
        )
        return {twin.task: twin for twin in twins} if self.paces else options

    def holds(self, plan: Plan) -> bool:
        """Whether the plan's own hosts set the paces that it was made with."""
        hosts = {option.processor for option in plan.options.values()}
        return all(self.boards.pace(name, self.modes, hosts) == self.paces[name] for name in hosts & self.paces.keys())

    def _true(self, option: Option) -> bool:
        return option.pace == self.paces.get(option.processor, option.pace)


def construct(ledger: Ledger, wish: Draft, order: list[str], taste: Taste, strict: bool = False) -> Plan | None:
    """One pass of the list scheduler. If `strict`, a task takes its wished option or the pass fails."""
    space, modes = ledger.whole, ledger.instance.boards.first_modes | wish.modes
    wished = {option.processor for option in wish.options.values()}
    # Who hosts what is not known yet, so every processor is taken to be as crowded as it is likely to get.
    paced = Paced(space, modes, wished.union(*(space.hosts[name] for name in order if name not in wish.options)))
    table = Timetable(ledger.instance, modes)
    twins = Draft(paced.twins(wish.options), routes=wish.routes)
    scheduler = ListScheduler(space, table, twins, taste._replace(paid=ledger.instance.boards.beneath(wished)))
    for task in order:
        if ledger.halted() or not scheduler.place(task, [] if strict else paced.choices(task)):
            return None
    plan = table.plan()
    return plan if paced.holds(plan) else construct(ledger, plan, order, taste, strict=True)


def dispatch(ledger: Ledger, bias_us: dict[str, float], taste: Taste) -> Plan | None:
    """A pass without a set order: next is whichever task could start first, once its bias is added."""
    space, instance, front = ledger.whole, ledger.instance, Front(ledger.instance)
    paced = Paced(space, instance.boards.first_modes, instance.processors)
    table = Timetable(instance, paced.modes)
    scheduler, ready = ListScheduler(space, table, Draft(), taste), sorted((bias_us[n], n) for n in front.first)
    while ready:
        task = heappop(ready)[1]
        if ledger.halted() or not (booking := scheduler.best(task, paced.choices(task))):
            return None
        # Bookings only ever delay a task, so its place in the queue is put right when it comes up.
        turn = booking.response_us - booking.option.latency_us + bias_us[task], task
        if ready and turn > ready[0]:
            heappush(ready, turn)
        else:
            table.add(booking)
            for reader in front.after(task):
                heappush(ready, (bias_us[reader], reader))
    plan = table.plan()
    return plan if paced.holds(plan) else construct(ledger, plan, by_start(instance, plan), taste, strict=True)


def realise(ledger: Ledger, draft: Draft, least: float) -> None:
    """Offer plans that follow a draft as far as they can, until one costs the `least` that it might."""
    instance, taste = ledger.instance, Taste(ledger.instance.price_per_us or PATIENT)
    if draft.starts_us:
        ledger.offer(construct(ledger, draft, by_start(instance, draft), taste))
    if ledger.cutoff > least and not ledger.over():
        order = by_urgency(ledger.whole, draft.options)
        ledger.offer(construct(ledger, draft, order, taste))
        if ledger.cutoff > least and instance.period_us and not instance.price_per_us and not ledger.over():
            ledger.offer(construct(ledger, draft, order, taste._replace(packed=True), strict=True))


def some_haste(instance: Instance, plan: Plan | None, random: Random) -> float:
    """The price of a microsecond or, if there is none, a guess at what keeps the deadlines at the least cost."""
    if instance.price_per_us or not plan or not plan.latency_us:
        return instance.price_per_us or 10 ** random.uniform(-7, 0)
    return plan.objective / len(plan.options) / plan.latency_us * 10 ** random.uniform(-2, 0.5)


def draft_of(instance: Instance, mapping: Mapping) -> Draft:
    """As much of a neighbouring problem's mapping as still means something here."""
    draft = Draft()
    for name, placed in mapping.placements.items():
        for option in instance.options.get(name, ()):
            if (option.variant.id, option.processor) == (placed.variant, placed.processor):
                draft.options[name] = option
    boards = instance.boards.all
    draft.modes = {b.id: mode for b in boards for mode in b.modes if mode.id == mapping.modes.get(b.id)}
    draft.starts_us = {(run.network, run.frame): round(run.start_ms * US_PER_MS) for run in mapping.schedule.runs}
    hosts = instance.hosts(draft.options)
    streams = instance.streams_by_ends
    for (source, reader, to), links in {
        (t.source, t.reader, t.to): t.route for t in mapping.schedule.transfers
    }.items():
        if source in hosts and (source, reader) in streams:
            for route in instance.topology.leaving(hosts[source]).get(to, ()):
                if list(route.links) == links:
                    draft.routes[Leg(streams[source, reader], to)] = route
    return draft
