"""The model without time: options, modes and routes, with every capacity, load and total.

Alone it is a relaxation, and gives a lower bound. `Timing` adds the schedule to it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ..schemas import Total
from .boards import Capacity
from .instance import Stream, grouped
from .options import Option
from .plan import Draft, Leg
from .program import FALSE, TRUE, Program, Terms
from .routes import Channel, Route
from .space import Space


class Batch(NamedTuple):
    """The frames of a stream that the same readers want, and by route whether they take it."""

    stream: Stream
    readers: tuple[str, ...]
    frames: list[int]
    moves: dict[Route, int]


class Assignment:
    """Only the `routed` streams take routes: the others need no more than that one exists, and cost nothing.

    With `stand_ins`, routes that are not listed count too, so that a bound holds for all of them.
    """

    def __init__(self, program: Program, space: Space, routed: Collection[Stream], stand_ins: bool = True) -> None:
        self.program, self.space, self.instance = program, space, space.instance
        self.stand_ins = stand_ins
        self.chosen: dict[Option, int] = {}
        self.at = {name: {feed.sensor.at: TRUE} for name, feed in self.instance.feeds.items()}
        self.on: dict[str, list[Option]] = defaultdict(list)
        self.used: dict[str, int] = {}
        self.modes: dict[tuple[str, str], int] = {}
        self.taken: dict[Leg, dict[Route, int]] = {}
        self.batches: list[Batch] = []
        self.routed = set(routed)

        self._choose_options()
        self._tie_variants()
        for stream in self.instance.streams:
            self._route(stream) if stream in self.routed else self._connect(stream)
        self._choose_modes()
        self._set_paces()
        self.residents = self._find_residents()
        self._fit_residents()
        self._fit_loads()
        self._peaks: dict[str, Terms] = {}
        self._keep_limits()

    def objective(self) -> Terms:
        """All of it but the latency."""
        weights = self.instance.weights.items()
        return [(flag, weight * share) for total, weight in weights for flag, share in self.total(total, self.used)]

    def total(self, total: Total, parts: Iterable[str]) -> Terms:
        """A total, counting only some parts."""
        instance, terms = self.instance, []
        for part in parts:
            modes = getattr(instance.parts[part], "modes", ())
            terms += [(self.modes[part, mode.id], instance.part_share(part, total, mode)) for mode in modes]
            terms += [] if modes else [(self.used[part], instance.part_share(part, total))]
            terms += self._peak(part) if total == "peak_power_w" else []
        if total in (instance.energy_total, "accuracy_loss"):
            terms += [(flag, instance.option_share(option, total)) for option, flag in self.chosen.items()]
        if total == instance.energy_total:
            for stream, _, frames, moves in self.batches:
                scale = len(frames) * instance.energy_per_mj
                terms += [(flag, route.energy_mj(stream.size_bytes) * scale) for route, flag in moves.items()]
        return [term for term in terms if term[1]]

    def draft(self, values: list[int]) -> Draft:
        boards = [board for board in self.instance.boards.all if board.id in self.used]
        return Draft(
            options={option.task: option for option, flag in self.chosen.items() if values[flag]},
            modes={b.id: mode for b in boards for mode in b.modes if values[self.modes[b.id, mode.id]]},
            routes={leg: route for leg, routes in self.taken.items() for route, flag in routes.items() if values[flag]},
        )

    def _use(self, part: str) -> int:
        """Whether a part is in use, which puts the boards beneath it in use too."""
        if part not in self.used:
            self.used[part] = self.program.flag()
            self.program.implies(self.used[part], [self._use(board.id) for board in self.instance.boards.under(part)])
        return self.used[part]

    def _choose_options(self) -> None:
        """Each task takes one option, and its processor is then in use, as are the hosts of sensors."""
        program = self.program
        for name, options in self.space.options.items():
            self.chosen.update(zip(options, program.one_of(len(options)), strict=True))
            self.at[name] = {}
            for host, there in grouped(options).items():
                whole = len(there) == len(options)
                self.at[name][host] = TRUE if whole else program.sum_of([self.chosen[option] for option in there])
                self.on[host] += there
        guests = defaultdict(list)
        for places in self.at.values():
            for host, here in places.items():
                guests[host].append(~here)
        for host, absences in guests.items():
            if host in self.instance.significant:
                program.implies(~self._use(host), absences)

    def _tie_variants(self) -> None:
        """Tasks that `same_variant_as` joins take the same variant."""
        groups = defaultdict(list)
        for name, leader in self.instance.ties.items():
            groups[leader] += self.space.options[name]
        for options in groups.values():
            variants = list(dict.fromkeys(option.variant.id for option in options))
            agreed = dict(zip(variants, self.program.one_of(len(variants)), strict=True))
            for option in options:
                self.program.clause(~self.chosen[option], agreed[option.variant.id])

    def _connect(self, stream: Stream) -> None:
        """A reader is on a processor that its source can reach."""
        for start, there in self.at[stream.source].items():
            reached = self.instance.topology.leaving(start)
            for reader in stream.needs:
                near = [here for end, here in self.at[reader].items() if end == start or end in reached]
                if len(near) < len(self.at[reader]):
                    self.program.clause(~there, *near)

    def _route(self, stream: Stream) -> None:
        """A stream takes one route to each other processor that reads it, and the frames wanted there move on it."""
        program, sources = self.program, self.at[stream.source]
        wanted: dict[int, dict[str, None]] = defaultdict(dict)
        for reader, needs in stream.needs.items():
            for need in needs:
                wanted[need.frame][reader] = None
        batches = defaultdict(list)
        for frame, readers in wanted.items():
            batches[tuple(readers)].append(frame)
        made = [Batch(stream, readers, frames, {}) for readers, frames in batches.items()]
        self.batches += made
        for end in dict.fromkeys(host for reader in stream.needs for host in self.at[reader]):
            self.taken[Leg(stream, end)] = taken = {route: program.flag() for route in self._routes(sources, end)}
            local = sources.get(end, FALSE)
            wanting = {reader: self.at[reader][end] for reader in stream.needs if end in self.at[reader]}
            self._serve(taken, local, wanting.values())
            for batch in made:
                if wanting.keys() <= set(batch.readers):
                    batch.moves.update(taken)
                elif few := [wanting[reader] for reader in batch.readers if reader in wanting]:
                    moves = {route: program.flag() for route in taken}
                    for route, moved in moves.items():
                        program.clause(~moved, taken[route])
                    self._serve(moves, local, few)
                    batch.moves.update(moves)
            starts = defaultdict(list)
            for route, flag in taken.items():
                starts[route.nodes[0]].append(flag)
                program.implies(flag, [self._use(part) for part in route.parts if part in self.instance.significant])
            for start, flags in starts.items():
                program.at_most_one([*flags, ~sources[start]])

    def _routes(self, starts: Iterable[str], end: str) -> list[Route]:
        leaving = self.instance.topology.leaving
        return [route for start in starts for route in leaving(start).get(end, ()) if route.links or self.stand_ins]

    def _serve(self, routes: dict[Route, int], local: int, readers: Collection[int]) -> None:
        """One of the routes is taken exactly if a reader is at their end and the source is not."""
        for here in readers:
            self.program.clause(~here, local, *routes.values())
        self.program.linear([*((flag, 1) for flag in routes.values()), *((here, -1) for here in readers)], high=0)

    def _choose_modes(self) -> None:
        """A board in use is in one of its modes."""
        for board in self.instance.boards.all:
            if board.modes and board.id in self.used:
                flags = {(board.id, mode.id): self.program.flag() for mode in board.modes}
                self.program.exactly_one([~self.used[board.id], *flags.values()])
                self.modes |= flags

    def _set_paces(self) -> None:
        """An option needs the modes, and the number of hosts on each board that slows down, that its pace is for."""
        program, states = self.program, dict[tuple[str, str | int], int](self.modes)
        for board in self.instance.boards.all:
            if board.slowdown:
                aboard = [host for host in self.instance.boards.processors[board.id] if host in self.on]
                hosts = [program.any_of([self.chosen[option] for option in self.on[host]]) for host in aboard]
                crowds = list(enumerate(program.one_of(len(hosts) + 1)))
                program.linear([*((flag, count) for count, flag in crowds), *((flag, -1) for flag in hosts)], 0, 0)
                states |= {(board.id, count): flag for count, flag in crowds}
        for option, flag in self.chosen.items() if states else ():
            program.implies(flag, [states.get(state, FALSE) for state in option.pace.modes + option.pace.crowds])

    def _find_residents(self) -> dict[str, list[tuple[Option, int]]]:
        """By processor, an option for each variant that may be resident there, and whether it is."""
        residents = {}
        for host, options in self.on.items():
            sharing = defaultdict(list)
            for option in options:
                sharing[option.resident].append(option)
            residents[host] = [(o[0], self.program.any_of([self.chosen[each] for each in o])) for o in sharing.values()]
        return residents

    def _fit_residents(self) -> None:
        """The resident variants fit each capacity of their processor and its boards."""
        demands: dict[Capacity, Terms] = defaultdict(list)
        for host, residents in self.residents.items():
            for capacity in self.instance.capacities[host]:
                demands[capacity] += [(flag, capacity.demand(option.variant)) for option, flag in residents]
        for capacity, terms in demands.items():
            self.program.fit(terms, capacity.available, self.used.get(capacity.holder, TRUE))

    def _fit_loads(self) -> None:
        """No processor or link has more than a period's work."""
        instance, program = self.instance, self.program
        if not (period_us := instance.period_us):
            return
        for host, options in self.on.items():
            load: Terms = [(self.chosen[o], o.hold_us * len(instance.tasks[o.task].frames)) for o in options]
            program.fit(load, period_us, self.used.get(host, TRUE))
            # Unless it is alone there, each resident is switched to at least once in a period.
            switches = [(flag, o.switch_us) for o, flag in self.residents[host] if o.switch_us and o.hold_us]
            if len(switches) > 1:
                program.fit(load + switches, period_us + max(switch_us for _, switch_us in switches))
        traffic: dict[Channel, Terms] = defaultdict(list)
        for stream, _, frames, moves in self.batches:
            for route, flag in moves.items():
                bits = len(frames) * route.flow_us(stream.size_bytes) * route.mbps
                for channel in route.channels:
                    traffic[channel].append((flag, bits))
        for channel, terms in traffic.items():
            program.fit(terms, channel.mbps * period_us)

    def _peak(self, host: str) -> Terms:
        """The highest draw on a processor, as a ladder: an option needs every rung up to its own."""
        if host not in self._peaks:
            options = self.on.get(host, [])
            rungs, below_w, below = {}, 0.0, TRUE
            self._peaks[host] = []
            for peak_w in sorted({option.peak_w for option in options}):
                rungs[peak_w] = rung = self.program.flag()
                self.program.clause(~rung, below)
                self._peaks[host].append((rung, peak_w - below_w))
                below_w, below = peak_w, rung
            for option in options:
                self.program.clause(~self.chosen[option], rungs[option.peak_w])
        return self._peaks[host]

    def _keep_limits(self) -> None:
        """No total is over its limit, and no board draws more than it may."""
        instance = self.instance
        for total, limit in instance.problem.limits.items():
            self.program.fit(self.total(total, [p for p in self.used if p not in instance.exempt(total)]), limit)
        for board in instance.boards.all:
            if board.max_power_w is not None:
                parts = [part for part in self.used if part == board.id or part in instance.boards.aboard[board.id]]
                self.program.fit(self.total("peak_power_w", parts), board.max_power_w)
