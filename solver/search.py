"""The search."""

import os
import threading
from collections.abc import Callable
from math import inf
from time import monotonic

from .. import rules
from ..schemas import Mapping, Problem
from .construction import construct, draft_of, realise
from .improvement import Improver
from .instance import Instance
from .ledger import Ledger
from .orders import by_urgency
from .plan import Draft
from .proof import Prover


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
    end_s = monotonic() + (problem.time_limit_s if time_limit_s is None else time_limit_s)
    instance = Instance(problem)
    ledger = Ledger(instance, end_s, first_found, stop, on_progress and (lambda _: on_progress(ledger.mapping())))
    space = ledger.whole
    ledger.prove(inf if space.empty else bound or 0)
    if hint and not ledger.over():
        realise(ledger, draft_of(instance, hint), ledger.bound)
    if not ledger.over():
        ledger.offer(construct(space, Draft(), by_urgency(space, {}), instance.price_per_us or 1))
    improver = Improver(ledger)
    for _ in range(8 if instance.price_per_us else 0):
        if not ledger.over():
            improver.restart()
    if not ledger.over():
        prover = Prover(ledger, workers or os.cpu_count() or 1)
        while not ledger.over():
            improver.run(prover.advance() * 0.5)
    mapping = ledger.mapping()
    rules.check(problem, mapping)
    return mapping
