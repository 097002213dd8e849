"""From what the solver found to the answer that the user reads."""

from math import ceil

from ..schemas import Answer, Mapping, Network, Problem, Workload
from ..schemas.explanations import Conflict
from ..schemas.precision import is_float
from ..schemas.unknowns import unknown_figures
from ..solver.explain import conflict, insight
from ..solver.resilience import caveats, on_board


def explained(waiting: Answer, submitted: Problem, problem: Problem, mapping: Mapping, spent_s: float) -> Answer:
    """The answer to the resolved `problem`, in the terms of the `submitted` one."""
    answer = Answer(**dict(mapping), id=waiting.id, fallbacks=waiting.fallbacks, notes=_notes(problem, mapping))
    if mapping.found:
        lacking = unknown_figures(
            problem.hardware, problem.application.periodic, [*mapping.parts, *(mapping.spares or ())]
        )
        return answer.but(
            insight=insight(problem, mapping, written=submitted.hardware),
            incomplete=lacking,
            on_board=on_board(problem, mapping, []),
        )
    if mapping.status == "infeasible":
        found = conflict(problem, spent_s=spent_s, written=submitted.hardware)
        found = _in_terms_of_drops(found, submitted.application.networks, problem.application.networks)
        return answer.but(reasons=found.reasons, fixes=found.fixes, notes=answer.notes + found.notes)
    return answer.but(notes=[*answer.notes, "Time ran out before anything was found or ruled out. Raise time_limit_s."])


def _notes(problem: Problem, mapping: Mapping) -> list[str]:
    workload = Workload(problem.application)
    notes = [
        f"{name} is planned at {float(planned):g} Hz instead of {float(workload.asked_hz[name]):g}, since the exact "
        "common period would be too long."
        for name, planned in workload.planned_hz.items()
        if planned != workload.asked_hz[name]
    ]
    bare = [n for n in problem.application.networks if n.models and not n.dataset]
    if in_float := [n.id for n in bare if any(is_float(variant.precision) for variant in n.variants)]:
        notes.append(
            f"With no dataset, the model is used as it is for {_listed(in_float)}. Give one for low-bit variants."
        )
    notes += [
        f"{network.id} is cut into {network.piece.index + 1} pieces, and names the last. No other cuts were tried."
        for network in problem.application.networks
        if network.piece and network.piece.of == network.id and network.piece.index
    ]
    if estimated := [name for name, placement in mapping.placements.items() if placement.basis != "measured"]:
        notes.append(f"Latency is estimated, not measured, for {_listed(estimated)}.")
    return notes + caveats(problem)


def _listed(networks: list[str]) -> str:
    return ", ".join(networks) if len(networks) <= 5 else f"{len(networks)} networks"


def _in_terms_of_drops(found: Conflict, written: list[Network], resolved: list[Network]) -> Conflict:
    """The solver knows only floors of accuracy. Where one came from `max_accuracy_drop`, point at that."""
    drops = {
        f"/application/networks/{index}/min_accuracy": (given, floor.min_accuracy + given.max_accuracy_drop)
        for index, (given, floor) in enumerate(zip(written, resolved, strict=False))
        if floor.min_accuracy > given.min_accuracy
    }

    def drop_path(path: str) -> str:
        return path.replace("min_accuracy", "max_accuracy_drop") if path in drops else path

    fixes = []
    for fix in found.fixes:
        if fix.path in drops:
            given, float_accuracy = drops[fix.path]
            if fix.value < given.min_accuracy:
                continue  # Both would have to change.
            drop = min(1.0, ceil((float_accuracy - fix.value) * 1e4 + 1e-6) / 1e4)
            fix = fix.but(path=drop_path(fix.path), value=drop, message=f"Let {given.id} lose {drop:g} of accuracy.")
        fixes.append(fix)
    return found.but(reasons=[reason.but(path=drop_path(reason.path)) for reason in found.reasons], fixes=fixes)
