"""A schedule as its order of work: what each run and transfer waits for."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import inf
from typing import NamedTuple

from ...rules import Layout
from ...rules.layout import Delivery
from ...rules.runs import successive_turns
from ...rules.transfers import channels
from ...schemas.explanations import Step
from ...schemas.units import US_PER_MS
from ...schemas.workload import microseconds
from ..bisection import in_steps, nearest_good

MOST_PASSES = 12  # a schedule that has not settled by then is taken to fall behind for ever
MARGIN_STEP = 0.001
Job = tuple[str, int]  # a task and its frame
Node = Job | Delivery


class Lag(NamedTuple):
    """`after` starts no sooner than both these times after `before` does."""

    before: Node
    after: Node
    fixed_us: int
    running_us: int = 0  # grows when the networks slow down


class Precedence:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._period_us = layout.period_us or 0
        self._starts_us: dict[Node, int] = {**layout.starts_us, **{d: d.start_us for d in layout.deliveries.values()}}
        self._releases_us: dict[Node, int] = {
            (name, frame.number): frame.release_us for name, p in layout.placed.items() for frame in p.task.frames
        }
        for (source, _, frame, _), delivery in layout.deliveries.items():
            self._releases_us[delivery] = layout.ready_us(source, frame) if source in layout.workload.feeds else 0
        lags = (*self._for_inputs(), *self._for_processors(), *self._for_links())
        self._lags = sorted(lags, key=lambda lag: self._starts_us[lag.before])

    def critical_path(self, run: Job) -> list[Step]:
        """The run, and before each step the one that held it up last."""
        causes = defaultdict(list)
        for lag in self._lags:
            causes[lag.after].append((self._starts_us[lag.before] + lag.fixed_us + lag.running_us, lag.before))
        path: dict[Node, None] = {}
        node: Node = run
        while node not in path:
            path[node] = None
            free_us, cause = max(causes[node], key=lambda each: each[0], default=(0, node))
            if free_us > self._releases_us[node]:
                node = cause
        return [self._step(node) for node in reversed(path)]

    def slowdown_margin(self) -> float | None:
        """None if nothing would be missed, however slow the networks."""
        layout, due_us = self._layout, {}
        ceilings = [
            self._period_us / busy_us for host in layout.on if self._period_us and (busy_us := layout.busy_us(host))
        ]
        for name, placed in layout.placed.items():
            if (allowed_ms := layout.problem.allowance_ms(placed.task.network)) < inf:
                due_us |= {(name, f.number): f.release_us + allowed_ms * US_PER_MS for f in placed.task.frames}
                ceilings += [allowed_ms * US_PER_MS / placed.latency_us] if placed.latency_us else []
        if not ceilings:
            return None
        attempt = lambda factor: factor if self._holds(factor, due_us) else None  # noqa: E731
        return round(nearest_good(min(ceilings) + MARGIN_STEP, 1, attempt, in_steps(MARGIN_STEP)) - 1, 9)

    def _holds(self, factor: float, due_us: dict[Job, float]) -> bool:
        """Whether, with every run that much longer and everything as early as its order allows, nothing is late."""
        starts_us: dict[Node, float] = dict(self._releases_us)
        for _ in range(MOST_PASSES):
            settled = True
            for before, after, fixed_us, running_us in self._lags:
                if (free_us := starts_us[before] + fixed_us + running_us * factor) > starts_us[after] + 1e-6:
                    starts_us[after], settled = free_us, False
            placed = self._layout.placed
            if any(starts_us[run] + placed[run[0]].latency_us * factor > due + 1e-6 for run, due in due_us.items()):
                return False
            if settled:
                return True
        return False

    def _for_inputs(self) -> Iterator[Lag]:
        layout = self._layout
        for (source, _, frame, _), delivery in layout.deliveries.items():
            if source in layout.placed:
                yield Lag((source, frame), delivery, 0, layout.placed[source].latency_us)
        for name, task in layout.workload.tasks.items():
            for frame in task.frames:
                for read in frame.reads:
                    run, grace_us = (name, frame.number), read.periods_back * self._period_us
                    if delivery := layout.delivery(name, read):
                        yield Lag(delivery, run, delivery.arrival_us - delivery.start_us - grace_us)
                    elif read.source in layout.placed:
                        yield Lag((read.source, read.frame), run, -grace_us, layout.placed[read.source].latency_us)

    def _for_processors(self) -> Iterator[Lag]:
        for host in self._layout.on:
            for before, turn in successive_turns(self._layout, host):
                first, second = (before.placed.task.id, before.frame), (turn.placed.task.id, turn.frame)
                laps_us = (self._starts_us[second] - turn.start_us) - (self._starts_us[first] - before.start_us)
                yield Lag(first, second, turn.switch_after(before) + laps_us, before.placed.occupancy_us)

    def _for_links(self) -> Iterator[Lag]:
        """Transfers keep their distance up to the moment that the channel falls idle, so no two newly overlap."""
        period_us = self._period_us
        for link, deliveries in channels(self._layout):
            flowing = [d for d in deliveries if d.bits and link.sharing != "unlimited"]
            timeline = [(d.start_us % period_us if period_us else d.start_us, d) for d in flowing]
            timeline.sort(key=lambda entry: entry[0])
            timeline += [(at_us + period_us, delivery) for at_us, delivery in timeline if period_us]
            idle_us = 0
            for (first_us, first), (second_us, second) in pairwise(timeline):
                idle_us = max(idle_us, first_us + microseconds(first.flow_ms))
                laps_us = (second.start_us - second_us) - (first.start_us - first_us)
                yield Lag(first, second, min(second_us, idle_us) - first_us + laps_us)

    def _step(self, node: Node) -> Step:
        start_ms = self._starts_us[node] / US_PER_MS
        if isinstance(node, Delivery):
            sent, end_ms = node.stated, node.arrival_us / US_PER_MS
            return Step(
                kind="transfer", name=sent.source, frame=sent.frame, on=sent.route, start_ms=start_ms, end_ms=end_ms
            )
        (name, frame), end_ms = node, self._layout.ready_us(*node) / US_PER_MS
        return Step(kind="run", name=name, frame=frame, on=[self._layout.hosts[name]], start_ms=start_ms, end_ms=end_ms)
