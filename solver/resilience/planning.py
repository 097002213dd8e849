"""Fallbacks, each solved with all that the ones before it have shown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import inf
from threading import Event

from ...rules import check_fallback
from ...schemas import Condition, Fallback, Mapping, Problem, Total
from ...schemas.conditions import condition_of, falling_back
from ...schemas.problem import Pin
from ..trials import Trials
from .cases import Case, foreseen
from .damage import Damage
from .degradation import Degradation
from .obstacles import plain_causes
from .precedents import Known, Precedents, bounded, reaches
from .switching import Preloads
from .symmetry import Shape

TIE_BREAK_SHARE = 0.05  # of the time limit, to look for an equally good mapping that moves fewer networks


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
        comparable = not problem.pinned and not problem.survive
        self._never_whole = comparable and mapping.status == "infeasible"
        if comparable and mapping.found:
            self._known.append(Known(Damage.of(problem, Condition()), Fallback.of(mapping)))
        for fallback in stored:
            damage = Damage.of(problem, condition_of(problem, fallback.down, fallback.scenarios))
            self._known.append(Known(damage, fallback))
            self._done.add(Case.of(fallback.down, fallback.scenarios))
            self._preloads.restore(fallback)

    def pending(self) -> Iterator[Fallback]:
        """The foreseen fallbacks that are not stored: few parts down first, then those that hurt, then the milder."""

        def turn(case: Case) -> tuple[int, bool, int]:
            lost = self._problem.hardware.lost_with(case.down)
            return len(case.down), lost.isdisjoint(self._mapping.parts), len(lost)

        for case in sorted(self._foreseen, key=turn):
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
            self._plan(falling_back(self._problem, self._mapping, Condition()), Condition())  # a bound for all others
        problem = falling_back(self._problem, self._mapping, condition)
        plan = self._plan(problem, condition)
        fallback = plan.but(
            down=list(case.down),
            scenarios=list(case.scenarios),
            precomputed=case in self._foreseen,
            moved=plan.moved_from(self._mapping),
            why=plan.why | plain_causes(problem, plan),
        )
        switches = fallback.found and self._mapping.found
        fallback = fallback.but(switch=self._preloads.switch_to(fallback, condition) if switches else None)
        check_fallback(self._problem, self._mapping, fallback)
        self._done.add(case)
        return fallback

    def _plan(self, problem: Problem, condition: Condition) -> Fallback:
        damage = Damage.of(self._problem, condition)
        precedents = Precedents(self._known, problem, damage, self._mapping)
        if standing := precedents.standing():
            return standing
        shape = Shape(problem, damage.lost)
        alike = (shape.translated(fallback, other, self._mapping) for other, fallback in self._shapes[shape.key])
        if twin := next(filter(None, alike), None):
            known = Known(damage, self._calmer(problem, damage, twin) if twin.complete else twin)
        else:
            known = self._whole(problem, damage, precedents) or self._degraded(problem, damage, precedents)
            known = known._replace(fallback=shape.steadied(known.fallback, self._mapping))
            self._shapes[shape.key].append((shape, known.fallback))
        self._known.append(known)
        return known.fallback

    def _whole(self, problem: Problem, damage: Damage, precedents: Precedents) -> Known | None:
        """None only if it is proved that not everything fits."""
        if precedents.rule_out_the_whole() or (self._never_whole and not damage.condition.bandwidth):
            return None
        best, bound = precedents.best, precedents.bound
        if not (best and reaches(best, bound)):
            solved = self._trials().best(problem, best or self._mapping, bound, share=1)
            if solved.status == "infeasible":
                return None
            bound = max(bound, solved.bound or 0)
            if not best or (solved.found and reaches(solved, best.objective or 0)):
                best = Fallback.of(solved)
        return Known(damage, self._calmer(problem, damage, bounded(best, bound)) if best.found else best)

    def _degraded(self, problem: Problem, damage: Damage, precedents: Precedents) -> Known:
        trials = self._trials()
        degradation = Degradation(problem, trials, self._mapping, precedents.refused)
        granted, some = degradation.least_conceded()
        if some is None:
            kept = Mapping(status="infeasible" if trials.all_proved else "unknown")
        else:
            conceded = degradation.wishes.problem_with(granted)
            best = self._trials().best(conceded, some, share=1)
            kept = self._calmer(conceded, damage, Fallback.of(best if best.found else some))
        return Known(damage, degradation.described(granted, kept), frozenset(degradation.refused))

    def _calmer(self, problem: Problem, damage: Damage, fallback: Fallback) -> Fallback:
        """One that is as good and moves only the networks whose processors are lost, if there is one."""
        hosts = {processor.id for processor in problem.hardware.processors} - damage.lost
        homes = {task: placed.processor for task, placed in self._mapping.placements.items()}
        pins = {task: Pin(processor=homes[task]) for task in fallback.placements if homes.get(task) in hosts}
        if pins.keys().isdisjoint(fallback.moved_from(self._mapping)):
            return fallback
        bound = fallback.bound or 0
        # Capping the totals lets the solver dismiss a worse placement without optimising it.
        counted: list[Total] = [*(total for total, weight in problem.weights.items() if weight), "accuracy_loss"]
        caps = {t: min(fallback.totals[t], problem.limits.get(t, inf)) for t in counted}
        calm = self._trials().best(
            problem.but(pinned=pins, limits=problem.limits | caps), self._mapping, bound, TIE_BREAK_SHARE
        )
        as_good = calm.found and reaches(calm, bound if fallback.proved else fallback.objective or 0)
        return bounded(Fallback.of(calm), bound) if as_good else fallback

    def _trials(self) -> Trials:
        return Trials(self._problem.time_limit_s, workers=self._workers, stop=self._stop)
