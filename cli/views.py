"""Answers as tables."""

from collections import defaultdict
from collections.abc import Sequence

from ..schemas import Answer, Fallback, Mapping, Part, Problem, Total, Workload
from ..schemas.conditions import running_weights
from ..schemas.explanations import Fix, Insight, Reason
from ..schemas.problem import CARRIED_TOTALS
from ..schemas.reports import ResilienceReport
from ..schemas.unknowns import unknown_figures
from .common import console, figure, percent, print_table

MOST_ROWS = 15
HASH_LENGTH, SHORT_HASH_LENGTH = 32, 8
COLOURS = {"optimal": "green", "feasible": "yellow"}


def print_mapping(mapping: Mapping, problem: Problem, details: bool = False) -> None:
    console.print(_verdict(mapping, problem), style=f"bold {COLOURS.get(mapping.status, 'red')}")
    tasks = Workload(problem.application).tasks.values()
    sizes_kib = {(task.id, v.id): v.weight_kib for task in tasks if task.network.models for v in task.network.variants}
    scored = "validation" if sizes_kib else "accuracy"
    print_table(
        "Placement",
        ["network", "processor", "precision", "variant", "KiB", "latency ms", "basis", scored, "test"],
        [
            [
                name, p.processor, p.precision, short(p.variant), sizes_kib.get((name, p.variant)),
                p.latency_ms, p.basis, percent(p.accuracy), percent(p.test_accuracy),
            ]
            for name, p in mapping.placements.items()
        ],
    )  # fmt: skip
    print_table("Power modes", ["board", "mode"], mapping.modes.items())
    lacking = _lacking(problem, mapping.carried)
    print_table(
        "Totals",
        ["total", "value", "limit", "lacks"],
        [
            [total, _at_least(value) if total in lacking else value, problem.limits.get(total), lacking.get(total)]
            for total, value in mapping.totals.items()
            if value or total in problem.limits or total in lacking
        ],
    )
    if mapping.spares is not None:
        parts = problem.hardware.parts()
        worth_naming = [name for name in mapping.carried if _is_a_choice(parts[name])]
        rows = [[name, "spare" if name in mapping.spares else "in use", parts[name].cost] for name in worth_naming]
        print_table("Parts to carry", ["part", "role", "cost"], rows)
    if details:
        _print_schedule(mapping)


def print_answer(answer: Answer, problem: Problem, details: bool = False) -> None:
    print_mapping(answer, problem, details)
    print_conflict(answer.reasons, answer.fixes)
    if answer.insight:
        _print_insight(answer.insight, details)
    for note in answer.notes:
        console.print(f"\nNote: {note}")


def print_fallback(fallback: Fallback, problem: Problem, details: bool = False) -> None:
    console.print(f"Fallback for {_case(fallback)}")
    print_mapping(fallback, problem, details)
    print_table("Conceded", ["", "why"], fallback.why.items())
    if fallback.moved:
        console.print(f"\nMoves {', '.join(fallback.moved)}.")
    if switch := fallback.switch:
        time = "an unknown time (give load_mbps)" if switch.time_ms is None else f"{figure(switch.time_ms)} ms"
        console.print(f"Once the failure is noticed, the switch loads {switch.load_bytes:,} bytes and takes {time}.")


def print_conflict(reasons: Sequence[Reason], fixes: Sequence[Fix]) -> None:
    print_table("These conflict", ["where", "why"], [[reason.path, reason.message] for reason in reasons])
    print_table("Any one of these mends it", ["set", "to", ""], [[f.path, str(f.value), f.message] for f in fixes])


def print_resilience(
    report: ResilienceReport, problem: Problem, fallbacks: Sequence[Fallback], details: bool = False
) -> None:
    by_case = {(*f.down, "", *f.scenarios): f for f in fallbacks}
    cases_by_outcome = defaultdict(list)
    for impact in report.impacts:
        fallback = by_case[*impact.down, "", *impact.scenarios]
        cases_by_outcome[_outcome(fallback)].append(fallback)
    # A named scenario on its own was asked for, so it is shown however little it costs.
    shown = {
        outcome: sorted(alike, key=lambda fallback: bool(fallback.down))
        for rank, (outcome, alike) in enumerate(cases_by_outcome.items())
        if details or rank < MOST_ROWS or not all(fallback.down for fallback in alike)
    }
    print_table(
        f"Fallbacks, worst first, minimising {_goal(problem, in_a_fallback=True)}",
        ["case", "status", "objective", "moves", "reduced", "given up", "switch ms"],
        [["\n".join(_few([_case(f) for f in alike], details)), *outcome] for outcome, alike in shown.items()],
    )
    hidden = " --details lists them all." if len(shown) < len(cases_by_outcome) else ""
    console.print(f"{len(fallbacks)} prepared, of which {report.harmless} change nothing.{hidden}")
    points = [f"{p} (hosts a sensor)" if p in report.sensor_hosts else p for p in report.single_points_of_failure]
    console.print(f"Single points of failure: {', '.join(points) or 'none'}.")
    carried = report.on_board
    lacking = _lacking(problem, carried.parts)
    totals = {total: value for total in CARRIED_TOTALS if (value := getattr(carried, total))}
    if listed := ", ".join(f"{t} {_at_least(v) if t in lacking else figure(v)}" for t, v in totals.items()):
        over = f"; over the limit on {', '.join(carried.over_limit)}" if carried.over_limit else ""
        console.print(f"On board with the spares: {listed}{over}.")


def short(variant: str) -> str:
    return variant[:SHORT_HASH_LENGTH] if len(variant) == HASH_LENGTH and variant.isalnum() else variant


def _lacking(problem: Problem, parts: list[str]) -> dict[Total, list[str]]:
    return unknown_figures(problem.hardware, problem.application.periodic, parts)


def _at_least(value: float) -> str:
    return f"≥ {figure(value)}" if value else "unknown"


def _goal(problem: Problem, in_a_fallback: bool) -> str:
    weights = running_weights(problem) if in_a_fallback and problem.survive else problem.weights
    return " + ".join(total if weight == 1 else f"{weight:g} × {total}" for total, weight in weights.items())


def _verdict(mapping: Mapping, problem: Problem) -> str:
    if mapping.objective is None:
        return "Infeasible: no mapping exists." if mapping.proved else "Unknown: nothing was found in time."
    reached = f"{_goal(problem, isinstance(mapping, Fallback))} = {figure(mapping.objective)}"
    if mapping.proved:
        return f"Optimal, proved: {reached}"
    return f"Feasible, not proved best: {reached}, and none is below {figure(mapping.bound or 0)}"


def _is_a_choice(part: Part) -> bool:
    """Unlike, say, the shared memory between the engines of a board."""
    return part.can_fail or any(part.figure(total) for total in CARRIED_TOTALS)


def _case(fallback: Fallback) -> str:
    return ", ".join([*fallback.scenarios, *(f"{part} down" for part in fallback.down)])


def _outcome(fallback: Fallback) -> tuple[object, ...]:
    objective = fallback.objective and round(fallback.objective, 6)
    changes = (", ".join(_few(names)) for names in (fallback.moved, fallback.reduced, fallback.given_up))
    return fallback.status, objective, *changes, fallback.switch and fallback.switch.time_ms


def _few(names: list[str], show_all: bool = False) -> list[str]:
    return names if show_all or len(names) <= 4 else [*names[:3], f"and {len(names) - 3} more"]


def _print_insight(insight: Insight, details: bool) -> None:
    most = None if details else MOST_ROWS // 2
    loads = sorted((load for load in insight.utilisation if load.used), key=lambda load: -load.share)[:most]
    print_table(
        "Highest loads",
        ["part", "capacity", "used", "of", "share"],
        [[load.part, load.capacity, load.used, load.available, percent(load.share)] for load in loads],
    )
    print_table(
        "Deadlines",
        ["network", "response ms", "deadline ms", "slack ms"],
        [[each.network, each.response_ms, each.deadline_ms, each.slack_ms] for each in insight.slack[:most]],
    )
    print_table("What binds", ["where", "how"], [[each.path, each.message] for each in insight.binding[:most]])
    if details:
        print_table(
            "Critical path",
            ["step", "of", "frame", "on", "start ms", "end ms"],
            [[s.kind, s.name, s.frame, s.on, s.start_ms, s.end_ms] for s in insight.critical_path],
        )
    if insight.slowdown_margin is not None:
        console.print(f"\nThe networks may run {percent(insight.slowdown_margin)} slower before a frame is late.")


def _print_schedule(mapping: Mapping) -> None:
    schedule = mapping.schedule
    runs = [(r.start_ms, r.end_ms, r.network, r.frame, mapping.placements[r.network].processor) for r in schedule.runs]
    sent = [(t.start_ms, t.end_ms, f"{t.source} to {t.to}", t.frame, ", ".join(t.route)) for t in schedule.transfers]
    title = f"Schedule, repeating every {figure(schedule.period_ms)} ms" if schedule.period_ms else "Schedule"
    print_table(title, ["start ms", "end ms", "what", "frame", "on"], sorted(runs + sent))
