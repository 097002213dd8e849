"""A draft is run for a few periods. A free processor takes its most urgent run, and transfers go as they come.

The list scheduler leaves gaps that are too short to use. Here a processor never idles while a run waits for it, and one
period's gaps take the next period's work. So a draft that fills its processors can still keep its deadlines.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from math import inf

from ..heuristics.timelines import FOR_EVER_US, held_us
from .steps import Links, Run, Send, Step

PERIODS = 4
TYPICAL = 2  # the period that is judged. The first lacks the one before it, and the last the one after


@dataclass(eq=False, slots=True)
class Turn:
    """A step in one period."""

    step: Step
    period: int
    urgency_us: float  # the lowest goes first
    ready_us: int
    unmet: int  # how many of the turns that it waits for are yet to start
    start_us: int = 0
    cause: "Turn | None" = None  # the last of those to let it go


class Rehearsal:
    """`queues_us` says by key how long a step is likely to queue, which makes those before it more urgent."""

    def __init__(self, steps: list[Step], period_us: int, queues_us: Mapping[Hashable, float]) -> None:
        self.period_us = period_us
        self.started: list[Turn] = []
        self._turns = {
            step: self._turns_of(step, latest_us) for step, latest_us in self._latest(steps, queues_us).items()
        }
        self._events: list[tuple[int, float, int, Turn | str]] = []  # a turn is ready, or a processor is free
        self._waiting: dict[str, list[tuple[float, int, Turn, Run]]] = {}  # by processor that is busy
        self._last: dict[str, tuple[int, Run]] = {}  # by processor, its latest run and when that started
        self._links, self._tie = Links(FOR_EVER_US), count()
        for turns in self._turns.values():
            for turn in turns:
                if not turn.unmet:
                    self._announce(turn)
        while self._events:
            now_us, _, _, event = heappop(self._events)
            if isinstance(event, str):
                self._run_next(event, now_us)
            elif isinstance(event.step, Send):
                self._start(event, self._links.book(event.step, now_us) or now_us)
            else:
                self._enqueue(event, event.step, now_us)

    def queued_us(self) -> dict[Step, int]:
        return {step: turns[TYPICAL].start_us - turns[TYPICAL].ready_us for step, turns in self._turns.items()}

    def culprits(self) -> dict[Step, float]:
        """The steps that lead to missed deadlines, each with the most microseconds by which one is missed."""
        blamed: dict[Step, float] = defaultdict(float)
        for step, turns in self._turns.items():
            turn = turns[TYPICAL]
            late_us = turn.start_us - TYPICAL * self.period_us - step.deadline_us
            while turn and late_us > 0:
                blamed[turn.step] = max(blamed[turn.step], late_us)
                turn = turn.cause
        return blamed

    def _latest(self, steps: list[Step], queues_us: Mapping[Hashable, float]) -> dict[Step, float]:
        """When each must start, if those after it queue for as long as is likely."""
        latest_us = dict.fromkeys(steps, inf)
        for step in reversed(steps):
            allowed_us = [
                latest_us[later] - queues_us.get(later.key, 0) - gap_us + periods * self.period_us
                for later, gap_us, periods in step.followers
            ]
            latest_us[step] = min([step.deadline_us, *allowed_us])
        return latest_us

    def _turns_of(self, step: Step, latest_us: float) -> list[Turn]:
        urgency_us = latest_us + (step.option.hold_us if isinstance(step, Run) else 0)
        unmet = len(step.waits)
        first_unmet = unmet - sum([wait.periods for wait in step.waits])
        return [
            Turn(
                step,
                n,
                urgency_us + n * self.period_us,
                step.release_us + n * self.period_us,
                unmet if n else first_unmet,
            )
            for n in range(PERIODS)
        ]

    def _announce(self, turn: Turn) -> None:
        heappush(self._events, (turn.ready_us, turn.urgency_us, next(self._tie), turn))

    def _start(self, turn: Turn, start_us: int) -> None:
        turn.start_us = start_us
        self.started.append(turn)
        for step, gap_us, periods in turn.step.followers:
            if turn.period + periods < PERIODS:
                later = self._turns[step][turn.period + periods]
                if start_us + gap_us > later.ready_us:
                    later.ready_us, later.cause = start_us + gap_us, turn
                later.unmet -= 1
                if not later.unmet:
                    self._announce(later)

    def _enqueue(self, turn: Turn, run: Run, now_us: int) -> None:
        host = run.option.processor
        if not run.option.hold_us:
            return self._start(turn, now_us)
        if host not in self._waiting:
            heappush(self._events, (now_us, inf, next(self._tie), host))
        heappush(self._waiting.setdefault(host, []), (turn.urgency_us, next(self._tie), turn, run))

    def _run_next(self, host: str, now_us: int) -> None:
        if not self._waiting[host]:
            del self._waiting[host]
            return
        _, _, turn, run = heappop(self._waiting[host])
        if host in self._last:
            since_us, before = self._last[host]
            now_us = max(now_us, since_us + held_us(before.option, run.option))
        self._last[host] = now_us, run
        self._start(turn, now_us)
        heappush(self._events, (now_us + run.option.hold_us, inf, next(self._tie), host))
