"""Why a problem is infeasible: a least set of networks, and then of requirements, that is infeasible by itself."""

from collections.abc import Iterable
from functools import reduce
from threading import Event

from ...schemas import Hardware, Problem
from ...schemas.explanations import Conflict, Reason
from ..trials import Trials, greatest
from . import phrases
from .edits import owner, with_only
from .fixes import joint_rate_fix, smallest_fix
from .requirements import Requirement, all_rates, of_application, of_hardware, of_rates, pointer

LEAST_BUDGET_S = 3
BUDGET_IN_SOLVES = 10


def conflict(
    problem: Problem, *, spent_s: float = 0, written: Hardware | None = None, stop: Event | None = None
) -> Conflict:
    """The reasons and fixes of a problem that took `spent_s` to prove infeasible.

    `written` is its hardware as the user gave it, if that names catalogue devices.
    """
    budget_s = min(problem.time_limit_s, max(LEAST_BUDGET_S, BUDGET_IN_SOLVES * spent_s))
    return Diagnosis(problem, Trials(budget_s, stop=stop), written).conflict()


class Diagnosis:
    def __init__(self, problem: Problem, trials: Trials, written: Hardware | None = None) -> None:
        self._problem, self._trials = problem, trials
        self._culprits = self._least_networks()
        self._core = with_only(problem, self._culprits)  # small, so that the trials that follow are quick
        self._rates = [all_rates(problem)] if problem.application.periodic else []
        stated = [*of_hardware(problem, written), *self._rates, *of_application(problem, self._core)]
        needless = set(greatest(stated, lambda waived: self._is_infeasible(_waiving(self._core, waived))))
        self._relaxed = _waiving(self._core, needless)
        self._blamed = [requirement for requirement in reversed(stated) if requirement not in needless]
        self._minimal = trials.all_proved

    def reasons(self) -> list[Reason]:
        culprits = [network for network in self._relaxed.application.networks if network.id in self._culprits]
        reasons = []
        for requirement in self._spelt_out():
            detail = requirement.detail and requirement.detail(self._relaxed, culprits)
            text = "; ".join(filter(None, [requirement.statement, detail]))
            reasons.append(Reason(path=requirement.path, message=phrases.sentence(text)))
        if reasons:
            return reasons
        # Nothing stated is to blame: a network has no processor, or no route brings its inputs to one.
        places = {network.id: index for index, network in enumerate(self._problem.application.networks)}
        for network in culprits:
            text = phrases.where_it_runs(self._relaxed, network)
            if phrases.able_hosts(self._relaxed, network):
                text += ", and no routes and modes let it run there with its inputs"
            path = pointer("application", "networks", places[owner(network)])
            reasons.append(Reason(path=path, message=phrases.sentence(text.replace("no processor", "No processor"))))
        return reasons

    def conflict(self) -> Conflict:
        """A change that mends the problem must touch every conflict, so only this one's requirements are tried."""
        problem, trials = self._problem, self._trials
        editable = [requirement for requirement in self._spelt_out() if requirement.editable]
        fixes = [fix for requirement in editable if (fix := smallest_fix(requirement, problem, self._core, trials))]
        if set(self._rates) & set(self._blamed) and not any(fix.path.endswith("/rate_hz") for fix in fixes):
            fixes += filter(None, [joint_rate_fix(problem, self._core, trials)])
        notes = [] if self._minimal else ["Time ran out, so some of the reasons may be needless."]
        if not trials.all_proved:
            notes.append("Time ran out, so there may be other or smaller fixes.")
        elif not fixes:
            notes.append("No change to one figure makes the problem feasible.")
        return Conflict(reasons=self.reasons(), fixes=fixes, notes=notes)

    def _spelt_out(self) -> list[Requirement]:
        """Those blamed, with each stated rate in place of the rates together."""
        each_rate = list(of_rates(self._problem, self._core))
        return [each for blamed in self._blamed for each in (each_rate if blamed in self._rates else [blamed])]

    def _least_networks(self) -> list[str]:
        names = [network.id for network in self._problem.application.networks]

        def infeasible_without(dropped: list[str]) -> bool:
            kept = set(names).difference(dropped)
            return bool(kept) and self._is_infeasible(with_only(self._problem, kept))

        needless = set(greatest(names[::-1], infeasible_without))
        return [name for name in names if name not in needless]

    def _is_infeasible(self, problem: Problem) -> bool:
        return self._trials.any(problem).status == "infeasible"


def _waiving(problem: Problem, requirements: Iterable[Requirement]) -> Problem:
    return reduce(lambda relaxed, requirement: requirement.waived(relaxed), requirements, problem)
