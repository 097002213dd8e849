"""A mapping's order of work as gaps between starts, so that it can be timed again in microseconds of CPU."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import floor
from typing import NamedTuple

from ..rules import Layout
from ..rules.layout import Delivery
from ..rules.runs import successive_turns
from ..rules.transfers import channels
from ..schemas import Condition, Run, Schedule
from ..schemas.units import BITS_PER_MS_PER_MBPS, US_PER_MS
from ..schemas.workload import microseconds

# A delay that crosses into the next period takes another pass. One that keeps growing means that the work does not fit.
MOST_PASSES = 8

Step = tuple
"""The key of a run or of a delivery in a layout."""


class Gap(NamedTuple):
    """One step starts no sooner than another's start, plus one of the durations, plus a fixed time."""

    before: int
    after: int
    duration: int
    fixed_us: int


class Stream(NamedTuple):
    """The transfers that take equally long."""

    links: tuple[tuple[str, float], ...]  # with their bandwidths in full health
    bits: float
    latency_ms: float

    @classmethod
    def of(cls, delivery: Delivery) -> "Stream":
        links = tuple((link.id, link.bandwidth_mbps) for link in delivery.links)
        return cls(links, delivery.bits, sum(link.latency_ms for link in delivery.links))


class Timing(NamedTuple):
    starts_us: list[int]
    durations_us: list[int]
    responses_us: dict[str, int]  # by task, the longest time from a frame's release to its end


class Timetable:
    """Each step starts as early as its inputs and the order on its processor or link allow, as it does when running.

    Steps are numbered in their planned order. Each task and each stream has two durations, side by side: for how long
    it holds its hardware, and when its result is there. Duration 0 is no time at all.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout, self._period_us = layout, layout.period_us or 0
        self._stated_us = layout.starts_us | {key: delivery.start_us for key, delivery in layout.deliveries.items()}
        position = {name: index for index, name in enumerate((*layout.workload.feeds, *layout.workload.tasks))}
        in_order = sorted(self._stated_us, key=lambda step: (self._stated_us[step], position[step[0]], len(step)))
        self._number = {step: number for number, step in enumerate(in_order)}
        streams: dict[Step, Stream] = {key: Stream.of(delivery) for key, delivery in layout.deliveries.items()}
        self._streams = [*dict.fromkeys(streams.values())]
        places = {each: 1 + 2 * index for index, each in enumerate((*layout.placed, *self._streams))}
        self._holds = {step: places[streams.get(step, step[0])] for step in in_order}
        self._released_us = [0] * len(in_order)
        self._frames: dict[str, list[tuple[int, int]]] = defaultdict(list)  # by task, each step and its release
        for name, task in layout.workload.tasks.items():
            for frame in task.frames:
                self._released_us[number := self._number[name, frame.number]] = frame.release_us
                self._frames[name].append((number, frame.release_us))
        for key in (key for key in layout.deliveries if key[0] in layout.workload.feeds):
            self._released_us[self._number[key]] = layout.ready_us(key[0], key[2])
        self._keys = {delivery: key for key, delivery in layout.deliveries.items()}
        self._queues = [
            (link, steps, {self._streams.index(streams[step]) for step in steps})
            for link, sent in channels(layout)
            if link.sharing != "unlimited" and (steps := [self._keys[each] for each in sent if each.bits])
        ]
        self._gaps_by_room: dict[tuple[int, ...], list[Gap]] = {}

    def timing(self, condition: Condition) -> Timing | None:
        """None if a period's work cannot be repeated for ever in this order."""
        durations_us, speed, bandwidth = [0], condition.speed, condition.bandwidth
        for placed in self._layout.placed.values():
            if share := speed.get(placed.processor.id):
                durations_us += microseconds(placed.occupancy_ms / share), microseconds(placed.latency_ms / share)
            else:
                durations_us += placed.occupancy_us, placed.latency_us
        rates_mbps = [min([mbps * bandwidth.get(link, 1) for link, mbps in each.links]) for each in self._streams]
        for stream, mbps in zip(self._streams, rates_mbps, strict=True):
            flow_ms = stream.bits / mbps / BITS_PER_MS_PER_MBPS
            durations_us += microseconds(flow_ms), microseconds(flow_ms + stream.latency_ms)
        room = tuple(
            min(
                len(steps), floor(link.bandwidth_mbps * bandwidth.get(link.id, 1) / max(rates_mbps[s] for s in streams))
            )
            for link, steps, streams in self._queues
        )
        if (starts_us := _settled(self._released_us, self._gaps(room), durations_us)) is None:
            return None
        responses_us = {
            name: latency_us + max([starts_us[step] - release_us for step, release_us in frames])
            for (name, frames), latency_us in zip(self._frames.items(), durations_us[2::2], strict=False)
        }
        return Timing(starts_us, durations_us, responses_us)

    def schedule(self, timing: Timing) -> Schedule:
        """A timing in the form that the rules check."""

        def span(step: Step) -> dict[str, float]:
            start_us = timing.starts_us[self._number[step]]
            end_us = start_us + timing.durations_us[self._holds[step] + 1]
            return {"start_ms": start_us / US_PER_MS, "end_ms": end_us / US_PER_MS}

        layout = self._layout
        return layout.mapping.schedule.but(
            runs=[Run(network=task, frame=frame, **span((task, frame))) for task, frame in layout.starts_us],
            transfers=[delivery.stated.but(**span(key)) for key, delivery in layout.deliveries.items()],
        )

    def _gaps(self, room: tuple[int, ...]) -> list[Gap]:
        """`room` says for each queue how many transfers its link can carry at once."""
        if room not in self._gaps_by_room:
            gaps = [*self._for_inputs(), *self._for_processors()]
            for (_, steps, _), at_once in zip(self._queues, room, strict=True):
                gaps += self._for_link(steps, at_once)
            self._gaps_by_room[room] = sorted(set(gaps))
        return self._gaps_by_room[room]

    def _gap(self, before: Step, after: Step, fixed_us: int = 0, *, until_done: bool = False) -> Gap:
        return Gap(self._number[before], self._number[after], self._holds[before] + until_done, fixed_us)

    def _for_inputs(self) -> Iterator[Gap]:
        """A transfer waits for its frame, and a run for what it reads."""
        layout = self._layout
        for key in (key for key in layout.deliveries if key[0] in layout.placed):
            yield self._gap((key[0], key[2]), key, until_done=True)
        for name, task in layout.workload.tasks.items():
            for number, read in ((frame.number, read) for frame in task.frames for read in frame.reads):
                delivery = layout.delivery(name, read)
                if delivery or read.source in layout.placed:
                    source = self._keys[delivery] if delivery else (read.source, read.frame)
                    yield self._gap(source, (name, number), -read.periods_back * self._period_us, until_done=True)

    def _for_processors(self) -> Iterator[Gap]:
        """A task's frames keep their order, and so do a processor's runs, from one period to the next too."""
        layout = self._layout
        for name, task in layout.workload.tasks.items():
            steps = [(name, frame.number) for frame in task.frames]
            yield from (self._gap(*pair) for pair in pairwise(steps))
            if self._period_us:
                yield self._gap(steps[-1], steps[0], -self._period_us)
        for turns in (turns for host in layout.on for turns in successive_turns(layout, host)):
            before, after = ((turn.placed.task.id, turn.frame) for turn in turns)
            laps_us = (self._stated_us[after] - turns[1].start_us) - (self._stated_us[before] - turns[0].start_us)
            yield self._gap(before, after, laps_us + turns[1].switch_after(turns[0]))

    def _for_link(self, steps: list[Step], at_once: int) -> Iterator[Gap]:
        """Transfers start in their order, and each waits for the end of the one that is `at_once` places before it."""
        period_us = self._period_us
        laps_us = {step: self._stated_us[step] // period_us * period_us if period_us else 0 for step in steps}
        queue = sorted(steps, key=lambda step: (self._stated_us[step] - laps_us[step], self._number[step]))
        for index, before in enumerate(queue):
            for places in {1, at_once}:
                wraps, later = divmod(index + places, len(queue))
                if period_us or not wraps:
                    gap = self._gap(before, queue[later], laps_us[queue[later]] - laps_us[before] - wraps * period_us)
                    yield gap if places == at_once else gap._replace(duration=0)


def _settled(released_us: list[int], gaps: list[Gap], durations_us: list[int]) -> list[int] | None:
    """The earliest starts that keep every gap."""
    starts_us = released_us.copy()
    for _ in range(MOST_PASSES):
        settled = True
        for before, after, duration, fixed_us in gaps:
            if (due_us := starts_us[before] + durations_us[duration] + fixed_us) > starts_us[after]:
                starts_us[after] = due_us
                settled = settled and after > before  # Gaps are sorted, so those from a later step are yet to come.
        if settled:
            return starts_us
    return None
