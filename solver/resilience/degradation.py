"""When not everything fits: keep what matters most, then give back all the accuracy and rate that there is room for."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ...schemas import Fallback, Mapping, Problem, Workload
from ...schemas.conditions import conceding, lowest_rates_hz
from ...schemas.rates import asked_rates_hz, in_order
from ..trials import Trials, greatest
from .needs import MOST_ALTERNATIVES, Needs

FRAME_SKIPS = (12, 6, 4, 3, 2, 1)  # a slowed network takes one frame in so many, which keeps the common period short


class Wish(NamedTuple):
    """One thing that a fallback would rather have: a sensor or network at all, its accuracy, or a rate."""

    kind: Literal["keep", "accuracy", "rate"]
    name: str
    rate_hz: float = 0


Granted = frozenset[Wish]


class Degradation:
    """Grants wishes in order of importance, each if it fits beside those granted before."""

    def __init__(
        self, problem: Problem, trials: Trials, hint: Mapping | None = None, refused: Iterable[Granted] = ()
    ) -> None:
        """`refused` are sets of wishes that were proved infeasible under a milder condition."""
        self.problem, self._trials, self._hint = problem, trials, hint
        self._needs = Needs(problem.application)
        self._gone = self._needs.blind_on(problem.hardware)
        self._ranked = [name for name in self._needs.by_importance() if name not in self._gone]
        self._asked_hz = {name: float(rate) for name, rate in asked_rates_hz(problem.application).items()}
        self._lowest_hz = lowest_rates_hz(problem.application)
        self._sources = [source.id for source in (*problem.application.sensors, *problem.application.networks)]
        self.refused = set(refused)
        self._found: dict[Granted, Mapping] = {}

    def least_conceded(self) -> tuple[Granted, Mapping | None]:
        """The wishes granted and some mapping for them, given that the whole problem is proved infeasible."""
        self.refused.add(frozenset([*_keeping(self._sources), *self._upgrades(self._needs.networks)]))
        names = greatest(self._ranked, lambda names: self._way_to_run(names) is not None)
        if not names:
            return frozenset(), None
        kept = self._way_to_run(names) or frozenset()
        networks = [name for name in self._ranked if Wish("keep", name) in kept]
        more = [*_keeping(self._optional_sensors(networks)), *self._upgrades(networks)]
        granted = kept.union(greatest(more, lambda wishes: self._fits(kept.union(wishes))))
        return granted, self._found[granted]

    def barely_running(self, names: Iterable[str]) -> Mapping:
        """Some mapping of those of these networks that still have their sensors, with all conceded that may be."""
        if not (names := [name for name in names if name not in self._gone]):
            return Mapping(status="feasible")
        if granted := self._way_to_run(names):
            return self._found[granted]
        ways = [frozenset(_keeping(way)) for way in self._needs.ways_to_run(names, self._gone)]
        return Mapping(
            status="infeasible" if len(ways) < MOST_ALTERNATIVES and all(map(self._is_refused, ways)) else "unknown"
        )

    def conceded(self, granted: Granted) -> Problem:
        lowered = [name for name in self._ranked if Wish("accuracy", name) not in granted]
        return conceding(self.problem, self._given_up(granted), lowered, self._slowed_hz(granted))

    def described(self, granted: Granted, mapping: Mapping) -> Fallback:
        """The mapping, with what it concedes and why."""
        given_up, rates_hz = self._given_up(granted), self._slowed_hz(granted)
        why = {name: f"{name} is given up: {self._no_room('it')}." for name in given_up}
        scores = self._lowest_scores(granted, mapping) if mapping.found else {}
        for name, score in scores.items():
            floor = self._needs.networks[name].min_accuracy
            shortfalls = [f"{rates_hz[name]:.4g} Hz instead of {self._asked_hz[name]:.4g}"] if name in rates_hz else []
            if score < floor:
                shortfalls.append(f"an accuracy of {score:.4g} instead of {floor:.4g}")
            if shortfalls:
                why[name] = f"{name} runs at {' and '.join(shortfalls)}: {self._no_room('more')}."
        reduced = [name for name in why if name not in given_up]
        return Fallback.of(mapping).but(given_up=given_up, reduced=reduced, rates_hz=rates_hz, why=why)

    def _way_to_run(self, names: list[str]) -> Granted | None:
        ways = self._needs.ways_to_run(names, self._gone)
        found = next((granted for way in ways if self._fits(granted := frozenset(_keeping(way)))), None)
        self._trials.all_proved &= found is not None or len(ways) < MOST_ALTERNATIVES
        return found

    def _fits(self, granted: Granted) -> bool:
        if granted not in self._found and not self._is_refused(granted):
            mapping = self._trials.any(self.conceded(granted), self._hint)
            if mapping.found:
                self._found[granted] = mapping
            elif mapping.proved:
                self.refused.add(granted)
        return granted in self._found

    def _is_refused(self, granted: Granted) -> bool:
        return any(refused <= granted for refused in self.refused)

    def _optional_sensors(self, networks: list[str]) -> list[str]:
        """Those that a kept network could read, and those that nothing ever read."""
        read = {given.source for name in networks for given in self._needs.networks[name].inputs}
        dropped = {given.source for network in self._needs.networks.values() for given in network.inputs} - read
        return [s.id for s in self.problem.application.sensors if s.id not in self._gone | dropped]

    def _upgrades(self, networks: Iterable[str]) -> list[Wish]:
        wishes = []
        for name in networks:
            network = self._needs.networks[name]
            if network.fallback_accuracy is not None and network.fallback_accuracy < network.min_accuracy:
                wishes.append(Wish("accuracy", name))
            if network.fallback_rate_hz and self._asked_hz:
                rungs_hz = (self._asked_hz[name] / skip for skip in FRAME_SKIPS)
                wishes += [Wish("rate", name, rate_hz) for rate_hz in rungs_hz if rate_hz > self._lowest_hz[name]]
        return wishes

    def _given_up(self, granted: Granted) -> list[str]:
        return [name for name in self._sources if Wish("keep", name) not in granted]

    def _slowed_hz(self, granted: Granted) -> dict[str, float]:
        rates_hz = dict(self._asked_hz)
        for network in in_order(self.problem.application) if self._lowest_hz != rates_hz else ():
            if network.fallback_rate_hz:
                rate_hz = max((w.rate_hz for w in granted if w.kind == "rate" and w.name == network.id), default=0)
            else:
                needed = [i.source for i in network.inputs if not (i.optional or i.previous)]
                rate_hz = min(rates_hz[name] for name in (network.id, *needed))
            rates_hz[network.id] = max(rate_hz, self._lowest_hz[network.id])
        return {n: hz for n, hz in rates_hz.items() if hz < self._asked_hz[n] and Wish("keep", n) in granted}

    def _lowest_scores(self, granted: Granted, mapping: Mapping) -> dict[str, float]:
        """By network that is kept, the lowest accuracy among its copies."""
        scores: dict[str, float] = {}
        for name, task in Workload(self.conceded(granted).application).tasks.items():
            [score] = (v.score for v in task.network.variants if v.id == mapping.placements[name].variant)
            scores[task.network.id] = min(score, scores.get(task.network.id, score))
        return scores

    def _no_room(self, what: str) -> str:
        if self._trials.all_proved:
            return f"what is left cannot run {what} beside the networks that matter more"
        return f"no way to run {what} beside the networks that matter more was found in time"


def _keeping(names: Iterable[str]) -> list[Wish]:
    return [Wish("keep", name) for name in names]
