"""Takes the needless waiting out of a schedule."""

from collections import defaultdict
from dataclasses import replace

from .plan import Job, Leg, Plan
from .timelines import FOR_EVER_US, Traffic, Turns, first_opening_us

MOST_SWEEPS = 4


def without_waiting(plan: Plan) -> Plan:
    """The same plan, with each run and transfer as early as the others allow."""
    mover = _Mover(plan)
    for _ in range(MOST_SWEEPS):
        if not mover.sweep():
            break
    return replace(plan, starts_us=mover.starts_us, sends_us=mover.sends_us)


class _Mover:
    """Lifts one booking at a time off its timeline, and puts it back as early as it fits."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.instance = plan, plan.instance
        self.period_us = self.instance.period_us or FOR_EVER_US
        self.starts_us = dict(plan.starts_us)
        self.sends_us = {leg: dict(sends_us) for leg, sends_us in plan.sends_us.items()}
        self.turns: dict[str, Turns] = defaultdict(lambda: Turns(self.period_us))
        self.traffic = {c: Traffic(self.period_us, c.mbps) for route in plan.routes.values() for c in route.channels}
        self.frames = {
            (name, frame.number): (frame, task.frames[index - 1].number, 0 if index else self.period_us)
            for name, task in self.instance.tasks.items()
            for index, frame in enumerate(task.frames)
        }
        for (name, _), start_us in self.starts_us.items():
            option = plan.options[name]
            self.turns[option.processor] = self.turns[option.processor].booking(start_us, option)
        for leg, sends_us in self.sends_us.items():
            for start_us in sends_us.values():
                self._book(leg, start_us, 1)

    def sweep(self) -> bool:
        """Says whether anything moved."""
        events: list[tuple[int, Job | tuple[Leg, int]]] = [(at, job) for job, at in self.starts_us.items()]
        events += [(at, (leg, frame)) for leg, sends_us in self.sends_us.items() for frame, at in sends_us.items()]
        moved = False
        for at_us, (what, frame) in sorted(events, key=lambda event: event[0]):
            moved |= at_us != (self._move_send(what, frame) if isinstance(what, Leg) else self._move_run(what, frame))
        return moved

    def _made_us(self, source: str, frame: int) -> int:
        if feed := self.instance.feeds.get(source):
            return feed.releases_us[frame]
        return self.starts_us[source, frame] + self.plan.options[source].latency_us

    def _move_run(self, task: str, number: int) -> int:
        option, start_us = self.plan.options[task], self.starts_us[task, number]
        frame, before, lap_us = self.frames[task, number]
        ready_us = max(frame.release_us, self.starts_us[task, before] + option.hold_us - lap_us)
        for read in frame.reads:
            leg = Leg(self.instance.stream_of(task, read), option.processor)
            if route := self.plan.routes.get(leg):
                there_us = self.sends_us[leg][read.frame] + route.delay_us(leg.stream.size_bytes)
            else:
                there_us = self._made_us(read.source, read.frame)
            ready_us = max(ready_us, there_us - read.periods_back * self.period_us)
        if ready_us < start_us:
            turns = self.turns[option.processor].without(start_us, option)
            self.starts_us[task, number] = start_us = _sooner(start_us, turns.earliest(ready_us, option))
            self.turns[option.processor] = turns.booking(start_us, option)
        return start_us

    def _move_send(self, leg: Leg, frame: int) -> int:
        route, start_us, ready_us = (
            self.plan.routes[leg],
            self.sends_us[leg][frame],
            self._made_us(leg.stream.source, frame),
        )
        if ready_us < start_us:
            self._book(leg, start_us, -1)
            loads = [self.traffic[channel] for channel in route.channels]
            free_us = first_opening_us(loads, ready_us, route.flow_us(leg.stream.size_bytes), route.mbps)
            self.sends_us[leg][frame] = start_us = _sooner(start_us, free_us)
            self._book(leg, start_us, 1)
        return start_us

    def _book(self, leg: Leg, start_us: int, sign: int) -> None:
        route = self.plan.routes[leg]
        for channel in route.channels:
            flow_us = route.flow_us(leg.stream.size_bytes)
            self.traffic[channel] = self.traffic[channel].booking(start_us, flow_us, sign * route.mbps)


def _sooner(start_us: int, found_us: int | None) -> int:
    return start_us if found_us is None else min(start_us, found_us)
