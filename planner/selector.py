"""Training the learned selector on the solver's answers to conditions drawn at random."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from random import Random
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ..runtime.bundle import tabulate
from ..runtime.decision import Decider, Decision, Situation
from ..runtime.fitting import totals_under
from ..runtime.selector import Layer, Score, Selector, Sense, Trial, readings
from ..samples import from_arrays
from ..schemas import Condition, Fallback, InputError, Mapping, Problem
from ..schemas.answer import Switch
from ..schemas.conditions import confined, falling_back, worst_of
from ..schemas.methods import Options
from ..schemas.problem import Pin
from ..schemas.variants import Recipe
from ..solver import solve
from ..solver.resilience import on_board
from .progress import Progress, part_of, silent

FEWEST_CONDITIONS, MOST_CONDITIONS = 100, 100_000
FEWEST_SOLVED = 20
TRIAL_SHARE = 0.15
LONGEST_SOLVE_S = 1.0
MOST_PLANS = 256
ECHOES, DOWN_IN_AN_ECHO = 4, 0.05
HIDDEN = (64, 64)
RECIPE = Recipe(method="bitnet", bits=4, options=Options(from_scratch=True, batch=128))

# How often a figure is drawn at all, and from what range. A limit is a multiple of what the mapping needs.
CHANCE = 0.3
RANGES = {"speed": (0.25, 1), "memory": (0.1, 1), "bandwidth": (0.02, 1), "limits": (0.9, 2)}


class Solved(NamedTuple):
    condition: Condition
    mapping: Mapping


class Teacher:
    """The solver, kept to the parts that the mapping and its fallbacks have on board."""

    def __init__(self, problem: Problem, mapping: Mapping, fallbacks: list[Fallback]) -> None:
        self._problem, self._mapping, self._fallbacks = problem, mapping, fallbacks
        self._aboard = on_board(problem, mapping, fallbacks).parts
        self._healthy = self._under(Condition())
        self.senses = list(_senses(self._healthy, mapping))

    def solved(self, seed: int) -> Iterator[Solved]:
        """An endless series of conditions, each with the solver's answer for the whole application."""
        random = Random(seed)
        down_chance = 1 / max(2, sum(sense.field == "down" for sense in self.senses))  # one part on average
        while True:
            condition = _drawn(self.senses, random, down_chance)
            yield Solved(condition, self._solve(self._under(condition), self._mapping))

    def teach(self, lessons: list[Solved], progress: Progress = silent) -> Selector:
        """A classifier whose classes are the commonest of the answers."""
        from ..quantizer import Quantizer
        from ..quantizer.perceptron import in_integers, perceptron

        answers = {_outline(mapping): mapping for _, mapping in lessons}
        common = Counter(_outline(mapping) for _, mapping in lessons).most_common(MOST_PLANS)
        classes = {outline: number for number, (outline, _) in enumerate(common)}
        if len(classes) < 2 or len(lessons) < FEWEST_SOLVED:
            raise InputError(
                "selector",
                f"{len(lessons)} of the conditions drawn can be mapped, in {len(classes)} way(s), which leaves too "
                "little to learn. Draw more, prepare fallbacks so that spare parts are on board, or leave it out.",
            )
        random = Random(0)
        kept = [each for one in lessons if _outline(one.mapping) in classes for each in self._echoes(one, random)]
        lost_with = self._problem.hardware.lost_with
        inputs = np.array([readings(self.senses, lost_with(each.down), each) for each, _ in kept], np.float32)
        labels = np.array([classes[_outline(mapping)] for _, mapping in kept])
        untrained = perceptron({"readings": len(self.senses)}, [*HIDDEN, len(classes)])
        trained = Quantizer(untrained, from_arrays(inputs, labels), progress=progress).make(RECIPE)
        return Selector(
            senses=self.senses,
            layers=[Layer(weights=w.tolist(), biases=b.tolist()) for w, b in in_integers(trained.onnx)],
            weight_bits=trained.report.weight_bits,
            plans=[self._in_health(answers[outline]) for outline in classes],
        )

    def examine(self, selector: Selector, cases: list[Solved]) -> Trial:
        """Scores the runtime's own ways of deciding against the solver."""
        table = tabulate(self._mapping, self._fallbacks)
        plain, learned = Decider(self._problem, table), Decider(self._problem, table, selector)
        return Trial(
            conditions=len(cases),
            table=self.score(plain, plain.search, cases),
            search=self.score(learned, learned.search, cases),
            selector=self.score(learned, learned.propose, cases),
            with_search=self.score(learned, lambda case: learned.propose(case) or learned.search(case), cases),
        )

    def score(self, decider: Decider, decide: Callable[[Situation], Decision | None], cases: list[Solved]) -> Score:
        excesses = []
        for condition, best in cases:
            decision = decide(decider.situation(condition))
            if decision is None or decision.stopped or not (plan := decider.plans[decision.plan].stored).complete:
                continue
            if totals := totals_under(self._problem, plan, condition):
                excesses.append(decider.objective(totals) / best.objective - 1 if best.objective else 0)
        return Score(valid=len(excesses) / len(cases), excess=round(fmean(excesses or [0]), 6))

    def _echoes(self, lesson: Solved, random: Random) -> Iterator[Solved]:
        """More lessons without a solve: an answer stays the best when parts that it does not use get worse."""
        unused = [sense for sense in self.senses if sense.field != "limits" and sense.key not in lesson.mapping.parts]
        yield lesson
        for _ in range(ECHOES):
            yield Solved(worst_of([lesson.condition, _drawn(unused, random, DOWN_IN_AN_ECHO)]), lesson.mapping)

    def _under(self, condition: Condition) -> Problem:
        return confined(falling_back(self._problem, self._mapping, condition), self._aboard)

    def _solve(self, problem: Problem, hint: Mapping) -> Mapping:
        return solve(problem, hint=hint, time_limit_s=min(problem.time_limit_s, LONGEST_SOLVE_S))

    def _in_health(self, answer: Mapping) -> Fallback:
        """The same choices without the delays of the condition that they were made for, since a check only adds any."""
        problem = confined(self._healthy, answer.parts)
        boards = [b.but(modes=[m for m in b.modes if m.id == answer.modes[b.id]]) for b in problem.hardware.boards]
        pins = {task: Pin(processor=p.processor, variant=p.variant) for task, p in answer.placements.items()}
        quicker = self._solve(problem.but(hardware=problem.hardware.but(boards=boards), pinned=pins), answer)
        loaded = defaultdict(list)  # No memory was set aside for what the mapping does not hold already.
        for task, now in answer.placements.items():
            before = self._mapping.placements[task]
            if (now.processor, now.variant) != (before.processor, before.variant):
                loaded[now.processor].append(task)
        return Fallback.of(quicker if quicker.found else answer).but(
            status="feasible",
            bound=None,
            moved=answer.moved_from(self._mapping),
            switch=Switch(loaded=loaded, time_ms=None),
        )


def train_selector(
    problem: Problem, mapping: Mapping, fallbacks: list[Fallback], conditions: int, progress: Progress = silent
) -> Selector:
    """Solves that many conditions, learns from most of them, and holds a trial on the rest."""
    if not FEWEST_CONDITIONS <= conditions <= MOST_CONDITIONS:
        raise InputError("selector", f"it learns from {FEWEST_CONDITIONS} to {MOST_CONDITIONS:,} conditions. Try 3000.")
    teacher, solving, found = Teacher(problem, mapping, fallbacks), part_of(progress, 0, 2, "selector"), []
    for done, case in enumerate(islice(teacher.solved(seed=0), conditions), 1):
        solving(done / conditions, f"condition {done} of {conditions}")
        if case.mapping.found:
            found.append(case)
    held_out = round(TRIAL_SHARE * len(found))
    selector = teacher.teach(found[held_out:], part_of(progress, 1, 2, "selector"))
    return selector.but(trial=teacher.examine(selector, found[:held_out]))


def _senses(problem: Problem, mapping: Mapping) -> Iterator[Sense]:
    hardware, sensor_hosts = problem.hardware, {sensor.at for sensor in problem.application.sensors}
    for name, part in hardware.parts().items():
        if part.can_fail and sensor_hosts.isdisjoint(hardware.within([name])):  # Else nothing whole is left to choose.
            yield Sense(field="down", key=name)
    yield from (Sense(field="speed", key=processor.id) for processor in hardware.processors)
    yield from (Sense(field="memory", key=h.id) for h in (*hardware.processors, *hardware.boards) if h.memory_mib)
    yield from (Sense(field="bandwidth", key=link.id) for link in hardware.links)
    budget = "power_w" if problem.application.periodic else "energy_mj"
    if mapping.totals[budget]:
        yield Sense(field="limits", key=budget, ample=RANGES["limits"][1] * mapping.totals[budget])


def _drawn(senses: list[Sense], random: Random, down_chance: float) -> Condition:
    """Figures are uniform in their logarithm."""
    fallible = [sense.key for sense in senses if sense.field == "down"]
    figures = defaultdict(dict)
    for sense in senses:
        if sense.field != "down" and random.random() < CHANCE:
            least, most = RANGES[sense.field]
            figures[sense.field][sense.key] = sense.ample * (least / most) ** random.random()
    return Condition(down=[part for part in fallible if random.random() < down_chance], **figures)


def _outline(mapping: Mapping) -> tuple[frozenset, ...]:
    """What two answers share if they differ only in their timing."""
    placed = frozenset((task, p.processor, p.variant) for task, p in mapping.placements.items())
    return placed, frozenset(mapping.modes.items()), frozenset(mapping.parts)
