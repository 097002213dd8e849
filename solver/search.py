"""The search."""

import os
import threading
import time
from collections.abc import Callable
from math import inf

from .. import rules
from ..schemas import Mapping, Problem
from .assignment import Assignment
from .instance import Instance
from .plan import GAP
from .program import Program
from .space import Space, worthwhile
from .timing import Timing


def solve(
    problem: Problem,
    *,
    time_limit_s: float | None = None,
    hint: Mapping | None = None,
    bound: float | None = None,
    first_found: bool = False,
    workers: int | None = None,
    on_progress: Callable[[Mapping], None] | None = None,
    stop: threading.Event | None = None,
) -> Mapping:
    """The best mapping of a resolved problem that the time allows, with what is proved about it."""
    end_s = time.monotonic() + (problem.time_limit_s if time_limit_s is None else time_limit_s)
    stopped = (stop or threading.Event()).is_set
    instance = Instance(problem)
    options, best, lower = worthwhile(instance), None, bound or 0.0
    while time.monotonic() < end_s and not stopped():
        cutoff = best.objective * (1 - 0.9 * GAP) if best else inf
        space = Space(instance, options, cutoff)
        if space.empty or lower >= cutoff:
            lower = max(lower, cutoff)
            break
        program = Program()
        assignment = Assignment(program, space, instance.contested)
        timing = Timing(assignment)
        program.minimize(assignment.objective() + timing.objective(), cutoff)
        outcome = program.solve(
            end_s - time.monotonic(),
            stopped,
            num_workers=workers or os.cpu_count(),
            stop_after_first_solution=first_found,
        )
        if not timing.truncated:
            lower = max(lower, outcome.bound)
        if not outcome.values:
            break
        if not (plan := timing.plan(outcome.values)):
            instance.widen()
        elif not best or plan.objective < best.objective:
            best = plan
            if on_progress:
                on_progress(best.mapping(lower))
            if first_found:
                break
    mapping = best.mapping(lower) if best else Mapping(status="infeasible" if lower == inf else "unknown")
    rules.check(problem, mapping)
    return mapping
