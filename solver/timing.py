"""The model of time: when each frame runs and is sent, on top of an `Assignment`."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from ..schemas.workload import Frame
from .assignment import Assignment, Batch
from .instance import Need, Stream
from .plan import Draft, Job, Leg, Plan
from .program import TRUE, Terms
from .routes import Channel
from .sharing import Hold, Moment, Sharing

LONGEST_US = 2**42  # 51 days, past which CP-SAT's sums might overflow


class Send(NamedTuple):
    batch: Batch
    frame: int
    ends: list[str]
    start: Moment


class Timing:
    """With `opening`, only the frames that are released first are scheduled, and just once: a relaxation."""

    def __init__(self, assignment: Assignment, opening: bool = False) -> None:
        self.assignment, self.program = assignment, assignment.program
        self.space, self.instance = assignment.space, assignment.instance
        self.frames: dict[str, tuple[Frame, ...]] = {
            name: tuple(frame for frame in task.frames[:1] if not frame.release_us) if opening else task.frames
            for name, task in self.instance.tasks.items()
        }
        self.period_us = 0 if opening else self.instance.period_us
        self.starts: dict[Job, Moment] = {}
        self.ends: dict[Job, Moment] = {}
        self.sends: list[Send] = []
        self.sharing = Sharing(self.program, self.period_us)

        horizon_us = self._horizon_us()
        self.allowances_us = {name: min(self.space.allowance_us(name), horizon_us) for name in self.frames}
        self.truncated = max(self.allowances_us.values(), default=0) > LONGEST_US
        self._place_runs()
        self._order_frames()
        for stream in self.instance.streams:
            self._wait_for(stream)
        self._send_batches()
        self._share_processors()
        self._share_links()

    def objective(self) -> Terms:
        """The latency's part of it."""
        if not self.instance.price_per_us:
            return []
        program = self.program
        self.latency = latency = program.integer(0, int(min(max(self.allowances_us.values()), LONGEST_US)))
        for name, frames in self.frames.items():
            for frame in frames:
                end = self.ends[name, frame.number]
                program.after(latency, end.variable, end.shift - frame.release_us)
        return [(latency, self.instance.price_per_us)]

    def draft(self, values: list[int]) -> Draft:
        draft = self.assignment.draft(values)
        draft.starts_us = {job: start.value(values) for job, start in self.starts.items() if job[0] in self.frames}
        return draft

    def plan(self, values: list[int]) -> Plan | None:
        """The solution of a model that leaves nothing out. None if it takes a route that is not listed."""
        instance, draft = self.instance, self.draft(values)
        hosts = {
            name: next(host for host, here in at.items() if values[here]) for name, at in self.assignment.at.items()
        }
        sent_us = {(s.batch.stream, end, s.frame): s.start.value(values) for s in self.sends for end in s.ends}
        routes, sends_us = {}, defaultdict(dict)
        for stream in instance.streams:
            for reader, needs in stream.needs.items():
                if (end := hosts[reader]) != (start := hosts[stream.source]):
                    listed = [route for route in instance.topology.leaving(start)[end] if route.links]
                    leg = Leg(stream, end)
                    routes[leg] = route = draft.routes.get(leg) or min(
                        listed, key=lambda r: r.delay_us(stream.size_bytes)
                    )
                    for need in needs:
                        ready_us = self._ready(stream.source, need.frame).value(values)
                        sends_us[leg][need.frame] = at = sent_us.get((stream, end, need.frame), ready_us)
                        due_us = draft.starts_us[reader, need.reader_frame] + need.grace_us
                        if not route.links or at + route.delay_us(stream.size_bytes) > due_us:
                            return None
        return Plan(draft.options, draft.modes, routes, draft.starts_us, instance=instance, sends_us=sends_us)

    def _horizon_us(self) -> float:
        """A time from release to end that some best schedule keeps: everything in turn, each a lap late at worst."""
        instance, space = self.instance, self.space
        links = instance.problem.hardware.links
        slowest_mbps = min((link.bandwidth_mbps for link in links), default=inf)
        lag_us = 1000 * sum(link.latency_ms for link in links) + 2
        runs_us = sum(max(o.latency_us + o.switch_us for o in options) for options in space.options.values())
        sends_us = sum(len(s.needs) * (8 * s.size_bytes / slowest_mbps + lag_us) for s in instance.streams)
        return int(runs_us + sends_us) + 4 * self.period_us * len(self.frames)

    def _ready(self, source: str, frame: int) -> Moment:
        if feed := self.instance.feeds.get(source):
            return Moment.fixed(feed.releases_us[frame])
        return self.ends[source, frame]

    def _needs(self, stream: Stream, reader: str) -> list[Need]:
        """Those between frames that are scheduled."""
        if self.period_us or not self.instance.period_us:
            return stream.needs[reader]
        return [Need(0, 0, 0)] if self.frames[reader] and Need(0, 0, 0) in stream.needs[reader][:2] else []

    def _latest_ends_us(self) -> dict[Job, int]:
        """A frame ends in time for its own allowance, and for the frames that read it."""
        latest = {
            (name, frame.number): frame.release_us + int(min(self.allowances_us[name], LONGEST_US))
            for name, frames in self.frames.items()
            for frame in frames
        }
        for name, frames in reversed(self.frames.items()):
            quickest_us = min(option.latency_us for option in self.space.options[name])
            for frame in frames:
                job = name, frame.number
                if frame is frames[0]:
                    latest[job] = int(
                        min(latest[job], -min(self.space.tails_us[name][p] for p in self.space.hosts[name]))
                    )
                for read in frame.reads:
                    if not read.periods_back and (source := (read.source, read.frame)) in latest:
                        latest[source] = min(latest[source], latest[job] - quickest_us)
        return latest

    def _place_runs(self) -> None:
        """A frame starts after its release, and ends its option's latency later, within its deadline."""
        program, latest_us = self.program, self._latest_ends_us()
        for name, frames in self.frames.items():
            options, heads_us = self.space.options[name], self.space.heads_us[name]
            latencies = [(self.assignment.chosen[option], option.latency_us) for option in options]
            least_us, most_us = min(us for _, us in latencies), max(us for _, us in latencies)
            head_us = int(min(heads_us[host] for host in self.space.hosts[name]))
            latency = program.choice(latencies) if frames and least_us < most_us else None
            for frame in frames:
                job = name, frame.number
                low_us, high_us = max(frame.release_us, head_us), latest_us[job]
                self.starts[job] = start = Moment.between(program, low_us, high_us - least_us)
                if latency is None:
                    self.ends[job] = start.plus(least_us)
                else:
                    self.ends[job] = end = Moment.between(program, low_us + least_us, high_us)
                    program.span(start.variable, latency, end.variable)

    def _order_frames(self) -> None:
        """A task's frames take its processor in order, from one period to the next too."""
        for name, frames in self.frames.items():
            if len(frames) > 1:
                hold = self.program.choice([(self.assignment.chosen[o], o.hold_us) for o in self.space.options[name]])
                starts = [self.starts[name, frame.number].variable for frame in frames]
                laps_us = [0] * (len(starts) - 1) + [self.period_us]
                for earlier, later, lap_us in zip(starts, [*starts[1:], starts[0]], laps_us, strict=True):
                    self.program.linear([(later, 1), (earlier, -1), (hold, -1)], -lap_us)

    def _wait_for(self, stream: Stream) -> None:
        """A frame starts no sooner than what it reads could arrive by the quickest route."""
        for reader in stream.needs:
            needs = self._needs(stream, reader)
            for flag, delay_us in self._delays(stream, reader) if needs else ():
                for need in needs:
                    start = self.starts[reader, need.reader_frame].plus(need.grace_us)
                    start.follows(self.program, self._ready(stream.source, need.frame).plus(delay_us), flag)

    def _delays(self, stream: Stream, reader: str) -> Iterator[tuple[int, int]]:
        """Each least delay between the two ends, with a flag that holds if they are at least that far apart."""
        program, at = self.program, self.assignment.at
        rows = {}
        for start in at[stream.source]:
            delays_us = self.instance.topology.delays_us(start, stream.size_bytes)
            rows[start] = sorted((delays_us[end], here) for end, here in at[reader].items() if end in delays_us)
        levels_us = sorted({delay_us for row in rows.values() for delay_us, _ in row})
        flags = {level_us: program.flag() if index else TRUE for index, level_us in enumerate(levels_us)}
        for nearer_us, farther_us in zip(levels_us[1:], levels_us[2:], strict=False):
            program.clause(~flags[farther_us], flags[nearer_us])
        for start, row in rows.items():
            for index, (delay_us, _) in enumerate(row):
                if not index or delay_us > row[index - 1][0]:
                    program.clause(~at[stream.source][start], flags[delay_us], *(here for _, here in row[:index]))
        return ((flag, level_us) for level_us, flag in flags.items())

    def _send_batches(self) -> None:
        """A frame is sent once it exists, and arrives its route's delay later, before its readers there start."""
        program, at = self.program, self.assignment.at
        for batch in self.assignment.batches:
            stream, readers = batch.stream, defaultdict(list)
            for reader in batch.readers:
                for need in self._needs(stream, reader):
                    readers[need.frame].append((reader, self.starts[reader, need.reader_frame].plus(need.grace_us)))
            ends = list(dict.fromkeys(route.nodes[-1] for route in batch.moves))
            # A lone reader is in one place, so all its possible transfers can have one start.
            for group in [ends] if len(batch.readers) == 1 and ends else [[end] for end in ends]:
                delays = defaultdict(list)
                for route, moved in batch.moves.items():
                    if route.nodes[-1] in group:
                        delays[route.delay_us(stream.size_bytes)].append(moved)
                delay_flags = [(program.sum_of(flags), delay_us) for delay_us, flags in delays.items()]
                for frame in batch.frames:
                    waiting = [(r, s) for r, s in readers[frame] if len(batch.readers) == 1 or group[0] in at[r]]
                    if not waiting:
                        continue
                    ready = self._ready(stream.source, frame)
                    start = Moment.between(program, ready.low_us, max(ready.high_us, *(s.high_us for _, s in waiting)))
                    start.follows(program, ready)
                    for reader, reader_start in waiting:
                        here = TRUE if len(batch.readers) == 1 else at[reader][group[0]]
                        for flag, delay_us in delay_flags:
                            reader_start.follows(program, start.plus(delay_us), flag, here)
                    self.sends.append(Send(batch, frame, group, start))

    def _share_processors(self) -> None:
        for options in self.assignment.on.values():
            self.sharing.take_turns(
                [
                    Hold(
                        self.starts[o.task, frame.number], o.hold_us, self.assignment.chosen[o], o.resident, o.switch_us
                    )
                    for o in options
                    for frame in self.frames[o.task]
                    if o.hold_us
                ]
            )

    def _share_links(self) -> None:
        flows: dict[Channel, list[tuple[Hold, float]]] = defaultdict(list)
        shapes: dict[tuple[int, str], list[tuple[Channel, float, int, int]]] = {}
        for batch, _, ends, start in self.sends:
            if (key := (id(batch), ends[0])) not in shapes:
                alike = defaultdict(list)
                for route, moved in batch.moves.items():
                    if route.nodes[-1] in ends and (flow_us := route.flow_us(batch.stream.size_bytes)):
                        for channel in route.channels:
                            alike[channel, route.mbps, flow_us].append(moved)
                shapes[key] = [(*shape, self.program.sum_of(flags)) for shape, flags in alike.items()]
            for channel, mbps, flow_us, flag in shapes[key]:
                flows[channel].append((Hold(start, flow_us, flag), mbps))
        for channel, demands in flows.items():
            self.sharing.divide(demands, channel.mbps)
