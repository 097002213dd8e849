"""A list scheduler: tasks are taken in turn, and each is booked where it does best. It proves nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from math import inf

from .boards import Capacity
from .instance import Stream
from .options import Option
from .plan import Draft, Job, Leg, Plan
from .program import exceeds
from .routes import Channel, Route
from .space import Space
from .timelines import FOR_EVER_US, Traffic, Turns, first_opening_us


@dataclass(slots=True)
class Booking:
    """What placing one task would add."""

    option: Option
    turns: Turns
    price: float
    starts_us: dict[Job, int] = field(default_factory=dict)
    traffic: dict[Channel, Traffic] = field(default_factory=dict)
    routes: dict[Leg, Route] = field(default_factory=dict)
    sends_us: dict[Leg, dict[int, int]] = field(default_factory=dict)
    response_us: int = 0


class ListScheduler:
    """One pass. A task takes its wished option if that fits, and else the best of its `choices`.

    The best is the cheapest once each microsecond is priced at `haste`. With `foresight` from 0 to 1, that share of
    the time which its readers need at the least counts too. If `packed`, runs wait until they can follow each other
    without a gap: that ignores latency, but fills a processor to the brim.
    """

    def __init__(self, space: Space, wish: Draft, haste: float, foresight: float = 1, packed: bool = False) -> None:
        self.space, self.instance, self.wish = space, space.instance, wish
        self.haste, self.foresight, self.packed = haste, foresight, packed
        self.period_us = self.instance.period_us or FOR_EVER_US
        self.plan = Plan(instance=self.instance, sends_us={}, modes=wish.modes)
        self.hosts = {name: feed.sensor.at for name, feed in self.instance.feeds.items()}
        self.used = self.instance.boards.beneath({*self.hosts.values(), *(o.processor for o in wish.options.values())})
        self.turns = dict.fromkeys(self.instance.processors, Turns(self.period_us))
        self.traffic: dict[Channel, Traffic] = {}
        self.residents: set[tuple[str, tuple[str, str]]] = set()
        self.filled: dict[Capacity, float] = defaultdict(float)
        self.agreed: dict[str, str] = {}  # by group of tied tasks, its variant

    def place(self, task: str, choices: Collection[Option]) -> bool:
        """Book a task, after all those whose current frame it reads."""
        wished = self.wish.options.get(task)
        booking = (wished and self._try(wished)) or self._best(task, choices)
        if booking:
            self._commit(booking)
        return booking is not None

    def _best(self, task: str, choices: Collection[Option]) -> Booking | None:
        """Options are tried in the order of their hopes, until none can beat the best."""
        best, lowest = None, inf
        if not choices:
            return None
        tails_us, readies_us = self.space.tails_us[task], self._readies_us(task, {o.processor for o in choices})
        soonest_us = min(tails_us.values())
        hopes = []
        for option in choices:
            ahead_us = self.foresight * (tails_us[option.processor] - soonest_us)
            response_us = readies_us[option.processor] + option.latency_us
            hopes.append((self._price(option) + self.haste * (response_us + ahead_us), ahead_us, option))
        for hope, ahead_us, option in sorted(hopes, key=lambda each: each[0]):
            if hope >= lowest:
                break
            if booking := self._try(option):
                score = booking.price + self.haste * (booking.response_us + ahead_us)
                if score < lowest:
                    best, lowest = booking, score
        return best

    def _readies_us(self, task: str, hosts: Iterable[str]) -> dict[str, float]:
        """By processor, how long after its release the first frame's inputs could be there."""
        first, readies_us = self.instance.tasks[task].frames[0], dict.fromkeys(hosts, 0.0)
        for stream in self.instance.inputs[task]:
            need = stream.needs[task][0]
            if need.reader_frame == first.number and stream.source in self.hosts:
                ready_us = self._ready_us(stream.source, need.frame) - need.grace_us - first.release_us
                delays_us = self.instance.topology.delays_us(self.hosts[stream.source], stream.size_bytes)
                for host, known_us in readies_us.items():
                    if (arrival_us := ready_us + delays_us.get(host, inf)) > known_us:
                        readies_us[host] = arrival_us
        return readies_us

    def _price(self, option: Option) -> float:
        return option.price + self._opening_price([option.processor])

    def _opening_price(self, parts: Collection[str]) -> float:
        if self.used.issuperset(parts):
            return 0
        return sum(self.instance.prices[part] for part in self.instance.boards.beneath(parts) - self.used)

    def _ready_us(self, source: str, frame: int) -> int:
        if feed := self.instance.feeds.get(source):
            return feed.releases_us[frame]
        return self.plan.starts_us[source, frame] + self.plan.options[source].latency_us

    def _try(self, option: Option) -> Booking | None:
        if not self._has_room(option):
            return None
        booking = Booking(option, self.turns[option.processor], self._price(option))
        readies_us = self._gather(booking)
        return booking if readies_us and self._run(booking, readies_us) and self._feed_back(booking) else None

    def _has_room(self, option: Option) -> bool:
        if self.agreed.get(self.instance.ties.get(option.task, ""), option.variant.id) != option.variant.id:
            return False
        return (option.processor, option.resident) in self.residents or not any(
            exceeds(self.filled[capacity] + capacity.demand(option.variant), capacity.available)
            for capacity in self.instance.capacities[option.processor]
        )

    def _gather(self, booking: Booking) -> dict[int, int] | None:
        """Book the transfers of the inputs, and say by frame when they are all there."""
        task, host = booking.option.task, booking.option.processor
        readies_us = {frame.number: frame.release_us for frame in self.instance.tasks[task].frames}
        for stream in self.instance.inputs[task]:
            if start := self.hosts.get(stream.source):
                needs = stream.needs[task]
                made_us = {need.frame: self._ready_us(stream.source, need.frame) for need in needs}
                if not (arrivals_us := self._deliver(booking, stream, start, host, made_us)):
                    return None
                for frame, reader_frame, grace_us in needs:
                    readies_us[reader_frame] = max(readies_us[reader_frame], arrivals_us[frame] - grace_us)
        return readies_us

    def _run(self, booking: Booking, readies_us: dict[int, int]) -> bool:
        """Book the frames in order, each in time."""
        option, frames = booking.option, self.instance.tasks[booking.option.task].frames
        free_us = 0
        if self.packed:
            free_us = max(readies_us[frame.number] - index * option.hold_us for index, frame in enumerate(frames))
            free_us = booking.turns.abutting(free_us, option)
        for frame in frames:
            start_us = booking.turns.earliest(max(free_us, readies_us[frame.number]), option)
            if start_us is None:
                return False
            booking.starts_us[option.task, frame.number] = start_us
            booking.turns = booking.turns.booking(start_us, option)
            booking.response_us = max(booking.response_us, start_us + option.latency_us - frame.release_us)
            free_us = start_us + option.hold_us
        first_us = booking.starts_us[option.task, frames[0].number]
        return (
            free_us <= first_us + self.period_us
            and booking.response_us <= self.space.allowances_us[option.task]
            and first_us + option.latency_us <= -self.space.tails_us[option.task].get(option.processor, inf)
        )

    def _feed_back(self, booking: Booking) -> bool:
        """Book the transfers to readers of a previous frame that are placed already. They must arrive in time."""
        task, host = booking.option.task, booking.option.processor
        for stream in self.instance.outputs[task] if self.instance.period_us else ():
            for reader, needs in stream.needs.items():
                if end := host if reader == task else self.hosts.get(reader):
                    made_us = {n.frame: booking.starts_us[task, n.frame] + booking.option.latency_us for n in needs}
                    arrivals_us = self._deliver(booking, stream, host, end, made_us)
                    starts_us = booking.starts_us if reader == task else self.plan.starts_us
                    if not arrivals_us or any(
                        arrivals_us[n.frame] > starts_us[reader, n.reader_frame] + n.grace_us for n in needs
                    ):
                        return False
        return True

    def _deliver(
        self, booking: Booking, stream: Stream, start: str, end: str, made_us: dict[int, int]
    ) -> dict[int, int] | None:
        """Book the frames that are not yet on their way, and say when each arrives."""
        if start == end:
            return made_us
        leg, size_bytes = Leg(stream, end), stream.size_bytes
        route = booking.routes.get(leg) or self.plan.routes.get(leg) or self._route(booking, leg, start, made_us)
        if not route:
            return None
        sends_us = booking.sends_us[leg] = dict(booking.sends_us.get(leg) or self.plan.sends_us.get(leg, {}))
        booking.routes[leg], flow_us = route, route.flow_us(size_bytes) if route.channels else 0
        new = [frame for frame in made_us if frame not in sends_us]
        booking.price += self._route_price(route, size_bytes * len(new))
        for frame in new:
            if (at_us := self._departure_us(booking, route, made_us[frame], flow_us)) is None:
                return None
            sends_us[frame] = at_us
            for channel in route.channels if flow_us else ():
                booking.traffic[channel] = self._load(booking, channel).booking(at_us, flow_us, route.mbps)
        delay_us = route.delay_us(size_bytes)
        return {frame: sends_us[frame] + delay_us for frame in made_us}

    def _route(self, booking: Booking, leg: Leg, start: str, made_us: dict[int, int]) -> Route | None:
        if (wished := self.wish.routes.get(leg)) and wished.links and wished.nodes[0] == start:
            return wished
        size_bytes, ready_us = leg.stream.size_bytes, min(made_us.values())

        def score(route: Route) -> float:
            at_us = self._departure_us(booking, route, ready_us, route.flow_us(size_bytes))
            price = self._route_price(route, size_bytes * len(made_us))
            return inf if at_us is None else price + self.haste * (at_us - ready_us + route.delay_us(size_bytes))

        listed = [route for route in self.instance.topology.leaving(start).get(leg.to, ()) if route.links]
        return listed[0] if len(listed) == 1 else min(listed, key=score, default=None)

    def _route_price(self, route: Route, size_bytes: float) -> float:
        return self._opening_price(route.parts) + route.energy_mj(size_bytes) * self.instance.price_per_mj

    def _load(self, booking: Booking, channel: Channel) -> Traffic:
        return booking.traffic.get(channel) or self.traffic.get(channel) or Traffic(self.period_us, channel.mbps)

    def _departure_us(self, booking: Booking, route: Route, ready_us: int, flow_us: int) -> int | None:
        return first_opening_us([self._load(booking, c) for c in route.channels], ready_us, flow_us, route.mbps)

    def _commit(self, booking: Booking) -> None:
        option, plan = booking.option, self.plan
        plan.options[option.task], self.hosts[option.task] = option, option.processor
        plan.starts_us |= booking.starts_us
        plan.routes |= booking.routes
        plan.sends_us |= booking.sends_us
        self.turns[option.processor] = booking.turns
        self.traffic |= booking.traffic
        for parts in ([option.processor], *(route.parts for route in booking.routes.values())):
            if not self.used.issuperset(parts):
                self.used |= self.instance.boards.beneath(parts)
        if option.task in self.instance.ties:
            self.agreed[self.instance.ties[option.task]] = option.variant.id
        if (option.processor, option.resident) not in self.residents:
            self.residents.add((option.processor, option.resident))
            for capacity in self.instance.capacities[option.processor]:
                self.filled[capacity] += capacity.demand(option.variant)
