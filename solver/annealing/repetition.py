"""From a rehearsal, which never quite repeats, to a schedule that does."""

from collections import defaultdict

from ..heuristics.timelines import held_us
from ..instance import Instance
from ..plan import Draft, Plan
from .rehearsal import Rehearsal
from .steps import Links, Run, Send, Step, Wait

CUTS = (2, 1.75, 1)  # in periods. Queues are shortest, and so most alike, just before the sensors all fire
MOST_PASSES = 12


def repeated(instance: Instance, draft: Draft, rehearsal: Rehearsal) -> Plan | None:
    """Each processor keeps the order in which its runs started after some moment of the rehearsal."""
    turns = sorted(rehearsal.started, key=lambda turn: turn.start_us)
    steps = {turn.step for turn in turns}
    for cut in CUTS:
        periods: dict[Step, int] = {}
        for turn in turns:
            if turn.start_us >= cut * instance.period_us:
                periods.setdefault(turn.step, turn.period)
        if len(periods) == len(steps) and (starts_us := _settled(_in_turn(periods), instance.period_us)):
            return _plan(instance, draft, starts_us)
    return None


def _in_turn(periods: dict[Step, int]) -> dict[Step, list[Wait]]:
    """What each step waits for, once every run also follows the one before it on its processor."""
    waits, hosted = {step: step.waits for step in periods}, defaultdict(list[Run])
    for step in periods:
        if isinstance(step, Run) and step.option.hold_us:
            hosted[step.option.processor].append(step)
    for runs in hosted.values():
        for index, run in enumerate(runs):
            before = runs[index - 1]
            laps = periods[run] - periods[before] + (index == 0)
            waits[run] = [*run.waits, Wait(before, held_us(before.option, run.option), laps)]
    return waits


def _settled(waits: dict[Step, list[Wait]], period_us: int) -> dict[Step, int] | None:
    """Steps are put off until a pass moves none, and so all of them keep every rule."""
    starts_us = {step: step.release_us for step in waits}
    for _ in range(MOST_PASSES):
        links, before_us = Links(period_us), starts_us.copy()
        for step, own in waits.items():
            start_us = max([starts_us[step], *(starts_us[other] + gap - laps * period_us for other, gap, laps in own)])
            start_us = links.book(step, start_us) if isinstance(step, Send) else start_us
            if start_us is None or start_us > step.deadline_us:
                return None
            starts_us[step] = start_us
        if starts_us == before_us:
            return starts_us
    return None


def _plan(instance: Instance, draft: Draft, starts_us: dict[Step, int]) -> Plan:
    plan = Plan(draft.options, draft.modes, draft.routes, {}, instance=instance, sends_us={})
    for step, start_us in starts_us.items():
        if isinstance(step, Run):
            plan.starts_us[step.option.task, step.key[1]] = start_us
        else:
            plan.sends_us.setdefault(step.leg, {})[step.key[1]] = start_us
    return plan
