"""Whole plans from the list scheduler: from nothing, from another problem's mapping, or from a relaxation's draft."""

from collections.abc import Iterable
from dataclasses import replace

from ..schemas import Mapping
from ..schemas.workload import US_PER_MS
from .greedy import ListScheduler
from .instance import Instance
from .ledger import Ledger
from .options import Option
from .orders import by_start, by_urgency
from .plan import Draft, Leg, Plan
from .space import Space

PATIENT = 1e-12  # a haste that only breaks ties


def construct(
    space: Space,
    wish: Draft,
    order: list[str],
    haste: float,
    foresight: float = 1,
    strict: bool = False,
    packed: bool = False,
) -> Plan | None:
    """One pass of the list scheduler. If `strict`, a task takes its wished option or the pass fails."""
    instance = space.instance
    modes = {board.id: board.modes[0] for board in instance.boards.all if board.modes} | wish.modes
    paced = any(board.modes or board.slowdown for board in instance.boards.all)
    wish, choices = replace(wish, modes=modes), space.options
    if paced:
        # Who hosts what is not known yet, so every processor is taken to be as crowded as it is likely to get.
        hosts = {o.processor for name, each in choices.items() for o in _wished(wish, name, each)}
        paces = {name: instance.boards.pace(name, modes, hosts) for name in instance.processors}
        choices = {name: [o for o in options if o.pace == paces[o.processor]] for name, options in choices.items()}
        wish.options = _at_paces(instance, wish.options.values(), paces)
    scheduler = ListScheduler(space, wish, haste, foresight, packed)
    if not all(scheduler.place(task, () if strict else choices[task]) for task in order):
        return None
    plan = scheduler.plan
    if paced and (hosts != {option.processor for option in plan.options.values()}):
        return construct(space, Draft(plan.options, modes, plan.routes), order, haste, strict=True, packed=packed)
    return plan


def realise(ledger: Ledger, draft: Draft, least: float) -> None:
    """Offer plans that follow a draft as far as they can, until one costs the `least` that it might."""
    instance, space = ledger.instance, ledger.whole
    haste = instance.price_per_us or PATIENT
    if draft.starts_us:
        ledger.offer(construct(space, draft, by_start(instance, draft), haste))
    if ledger.cutoff > least and not ledger.over():
        order = by_urgency(space, draft.options)
        ledger.offer(construct(space, draft, order, haste))
        if ledger.cutoff > least and instance.period_us and not instance.price_per_us and not ledger.over():
            ledger.offer(construct(space, draft, order, haste, strict=True, packed=True))


def _wished(wish: Draft, task: str, options: list[Option]) -> list[Option]:
    return [wish.options[task]] if task in wish.options else options


def _at_paces(instance: Instance, options: Iterable[Option], paces: dict) -> dict[str, Option]:
    return {
        option.task: other
        for option in options
        for other in instance.options[option.task]
        if other.matches(option)
        if other.pace == paces[other.processor]
    }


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
    hosts = {name: feed.sensor.at for name, feed in instance.feeds.items()}
    hosts |= {name: option.processor for name, option in draft.options.items()}
    streams = instance.streams_by_ends
    for (source, reader, to), links in {
        (t.source, t.reader, t.to): t.route for t in mapping.schedule.transfers
    }.items():
        if source in hosts and (source, reader) in streams:
            for route in instance.topology.leaving(hosts[source]).get(to, ()):
                if list(route.links) == links:
                    draft.routes[Leg(streams[source, reader], to)] = route
    return draft
