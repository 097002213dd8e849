"""Takes the needless waiting out of a schedule."""

from collections.abc import Callable

from ...schemas.workload import Frame
from ..plan import Leg, Plan
from .timelines import first_opening_us
from .timetable import Timetable

MOST_SWEEPS = 4


def without_waiting(plan: Plan, halted: Callable[[], bool]) -> Plan:
    """The same plan, with each run and transfer lifted in turn and put back as early as the others allow."""
    table, tasks = Timetable.of(plan), plan.instance.tasks
    runs = [(name, index) for name, task in tasks.items() for index in range(len(task.frames))]
    for _ in range(MOST_SWEEPS):
        before = table.copy()
        for name, index in sorted(runs, key=lambda run: table.starts_us[run[0], tasks[run[0]].frames[run[1]].number]):
            if not halted():
                _advance_run(table, name, index)
        if (table.starts_us, table.sends_us) == (before.starts_us, before.sends_us):
            break
    return table.plan()


def _advance_run(table: Timetable, task: str, index: int) -> None:
    frames, option = table.instance.tasks[task].frames, table.options[task]
    job = task, frames[index].number
    free_us = table.starts_us[task, frames[index - 1].number] + option.hold_us - (0 if index else table.period_us)
    ready_us, start_us = max(free_us, _advance_inputs(table, task, frames[index])), table.starts_us[job]
    if ready_us < start_us:
        table.move_run(job, None)
        table.move_run(job, _sooner(start_us, table.turns[option.processor].earliest(ready_us, option)))


def _advance_inputs(table: Timetable, task: str, frame: Frame) -> int:
    """Says when the frame then has all that it needs."""
    ready_us = frame.release_us
    for read in frame.reads:
        leg = Leg(table.instance.stream_of(task, read), table.hosts[task])
        there_us, size_bytes = table.made_us(read.source, read.frame), leg.stream.size_bytes
        if route := table.routes.get(leg):
            if there_us < (start_us := table.sends_us[leg][read.frame]):
                table.move_send(leg, read.frame, None)
                loads = [table.load(channel) for channel in route.channels]
                start_us = _sooner(start_us, first_opening_us(loads, there_us, route.flow_us(size_bytes), route.mbps))
                table.move_send(leg, read.frame, start_us)
            there_us = start_us + route.delay_us(size_bytes)
        ready_us = max(ready_us, there_us - read.periods_back * table.period_us)
    return ready_us


def _sooner(start_us: int, found_us: int | None) -> int:
    return start_us if found_us is None else min(start_us, found_us)
