"""Fallbacks, each solved with all that the ones before it have shown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from threading import Event
from typing import NamedTuple

from ...rules import Violation, check, check_fallback
from ...rules.checker import OPTIMALITY_GAP
from ...schemas import Condition, Fallback, Mapping, Problem
from ...schemas.conditions import conceding, condition_of, falling_back
from ..trials import Trials
from .cases import Case, foreseen
from .damage import Damage
from .degradation import Degradation, Granted
from .switching import Preloads
from .symmetry import Shape

MOST_MAPPINGS_TRIED = 8  # of the known ones, before solving


class Known(NamedTuple):
    damage: Damage
    fallback: Fallback
    refused: frozenset[Granted] = frozenset()  # what its degradation proved infeasible


class FallbackPlanner:
    """Solves the fallbacks of one mapping, which may itself be infeasible or unknown."""

    def __init__(
        self,
        problem: Problem,
        mapping: Mapping,
        stored: Iterable[Fallback] = (),
        *,
        workers: int | None = None,
        stop: Event | None = None,
    ) -> None:
        self._problem, self._mapping = problem, mapping
        self._workers, self._stop = workers, stop or Event()
        self._foreseen = dict.fromkeys(foreseen(problem))
        self._preloads = Preloads(problem, mapping)
        self._known: list[Known] = []
        self._shapes: dict[tuple, list[tuple[Shape, Fallback]]] = defaultdict(list)
        self._done: set[Case] = set()
        # With pins or spares the mapping answers another question than its fallbacks do, and proves nothing of them.
        self._mapping_is_comparable = not problem.pinned and mapping.spares is None
        if self._mapping_is_comparable and mapping.found:
            self._known.append(Known(Damage.of(problem, Condition()), Fallback.of(mapping)))
        for fallback in stored:
            damage = Damage.of(problem, condition_of(problem, fallback.down, fallback.scenarios))
            self._known.append(Known(damage, fallback))
            self._done.add(Case.of(fallback.down, fallback.scenarios))
            self._preloads.restore(fallback)

    def pending(self) -> Iterator[Fallback]:
        """The foreseen fallbacks that are not stored: fewer parts down first, and of those the ones that hurt."""
        in_use = set(self._mapping.parts)
        for case in sorted(self._foreseen, key=lambda case: (len(case.down), in_use.isdisjoint(case.down))):
            if case not in self._done:
                fallback = self.solve(*case)
                if self._stop.is_set():
                    return
                yield fallback

    def solve(self, down: Iterable[str], scenarios: Iterable[str] = ()) -> Fallback:
        """The checked fallback for any failure, foreseen or not."""
        case = Case.of(down, scenarios)
        condition = condition_of(self._problem, *case)
        if not self._known and any(case):
            self._plan(Condition())  # what no failure can improve on
        plan = self._plan(condition)
        fallback = plan.but(
            down=list(case.down),
            scenarios=list(case.scenarios),
            precomputed=case in self._foreseen,
            moved=plan.moved_from(self._mapping),
        )
        switches = fallback.found and self._mapping.found
        fallback = fallback.but(switch=self._preloads.switch_to(fallback, condition) if switches else None)
        check_fallback(self._problem, self._mapping, fallback)
        self._done.add(case)
        return fallback

    def _plan(self, condition: Condition) -> Fallback:
        problem, damage = falling_back(self._problem, self._mapping, condition), Damage.of(self._problem, condition)
        milder = [known for known in self._known if damage.includes(known.damage)]
        standing = next((known.fallback for known in milder if _stands(problem, damage, known.fallback)), None)
        if standing and standing.proved:
            return standing

        bound = max((k.fallback.bound for k in milder if k.fallback.complete and k.fallback.bound), default=0.0)
        best = self._best_known(problem, damage, bound)
        if standing:
            return _bounded(best, bound) if best and not _reaches(standing, best.objective or 0) else standing
        shape = Shape(problem, damage.lost)
        if best and _reaches(best, bound):
            return shape.steadied(_bounded(best, bound), self._mapping)

        alike = (shape.translated(fallback, other, self._mapping) for other, fallback in self._shapes[shape.key])
        if twin := next(filter(None, alike), None):
            known = Known(damage, twin)
        else:
            known = self._solve(problem, damage, milder, best, bound)
            known = known._replace(fallback=shape.steadied(known.fallback, self._mapping))
            self._shapes[shape.key].append((shape, known.fallback))
        self._known.append(known)
        return known.fallback

    def _best_known(self, problem: Problem, damage: Damage, bound: float) -> Fallback | None:
        """The best complete mapping so far that is valid here. Of equals, the one that moves least."""

        def rank(fallback: Fallback) -> tuple[float, int]:
            return 0 if _reaches(fallback, bound) else fallback.objective or 0, len(fallback.moved_from(self._mapping))

        untouched = (
            k.fallback for k in self._known if k.fallback.complete and damage.lost.isdisjoint(k.fallback.parts)
        )
        candidates = islice(sorted(untouched, key=rank), MOST_MAPPINGS_TRIED)
        return next((fallback for fallback in candidates if _stands(problem, damage, fallback)), None)

    def _solve(
        self, problem: Problem, damage: Damage, milder: list[Known], best: Fallback | None, bound: float
    ) -> Known:
        """Concedes nothing unless the whole is proved infeasible."""
        whole_is_infeasible = (
            (self._mapping_is_comparable and self._mapping.status == "infeasible" and not damage.condition.bandwidth)
            or any(known.fallback.status != "unknown" and not known.fallback.complete for known in milder)
            or any(sensor.at in damage.lost for sensor in problem.application.sensors)
        )
        if not whole_is_infeasible:
            whole = self._trials().best(problem, best or self._mapping, bound, share=1)
            if best and not (whole.found and _reaches(whole, best.objective or 0)):
                return Known(damage, _bounded(best, max(bound, whole.bound or 0)))
            if whole.status != "infeasible":
                return Known(damage, Fallback.of(whole))

        trials = self._trials()
        degradation = Degradation(problem, trials, self._mapping, {r for known in milder for r in known.refused})
        granted, some = degradation.least_conceded()
        if some is None:
            kept = Mapping(status="infeasible" if trials.all_proved else "unknown")
        else:
            improved = self._trials().best(degradation.conceded(granted), some, share=1)
            kept = improved if improved.found else some
        return Known(damage, degradation.described(granted, kept), frozenset(degradation.refused))

    def _trials(self) -> Trials:
        return Trials(self._problem.time_limit_s, workers=self._workers, stop=self._stop)


def _stands(problem: Problem, damage: Damage, fallback: Fallback) -> bool:
    """Whether an answer to a milder failure is true here as it is."""
    if not fallback.found:
        return fallback.proved
    if not damage.lost.isdisjoint(fallback.parts):
        return False
    try:
        check(conceding(problem, fallback.given_up, fallback.reduced, fallback.rates_hz), fallback)
    except Violation:
        return False
    return True


def _reaches(mapping: Mapping, bound: float) -> bool:
    return (mapping.objective or 0) * (1 - OPTIMALITY_GAP) <= bound


def _bounded(fallback: Fallback, bound: float) -> Fallback:
    """A mapping that was found for another failure, with what is proved for this one."""
    status = "optimal" if _reaches(fallback, bound) else "feasible"
    return fallback.but(status=status, bound=min(bound, fallback.objective or 0))
