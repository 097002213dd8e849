"""A problem as it stands after a failure, and with what a fallback concedes. Both are problems again."""

from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

from .application import Network, Variant
from .base import InputError
from .errors import suggest
from .hardware import Board, Hardware, Processor
from .problem import CARRIED_TOTALS, Condition, Problem
from .rates import asked_rates_hz

Holder = TypeVar("Holder", Processor, Board)


def condition_of(problem: Problem, down: Iterable[str] = (), scenarios: Iterable[str] = ()) -> Condition:
    """Lost parts and named scenarios as one condition. Where scenarios overlap, the worse figure holds."""
    parts, named = problem.hardware.parts(), {s.id: s for s in problem.fallbacks.scenarios}
    lost = set(down)
    for part in sorted(lost - parts.keys()):
        raise InputError("down", f"no part is called '{part}'. {suggest(part, parts)}")
    figures: dict[str, dict] = {"bandwidth": {}, "memory": {}, "speed": {}, "limits": {}}
    for name in scenarios:
        if name not in named:
            raise InputError("scenario", f"no scenario is called '{name}'. {suggest(name, named)}")
        lost.update(named[name].down)
        for field, worst in figures.items():
            for key, value in getattr(named[name], field).items():
                worst[key] = min(value, worst.get(key, value))
    return Condition.model_validate({"down": sorted(lost), **figures})


def under(problem: Problem, condition: Condition) -> Problem:
    """The problem without the lost parts and with what is left of the others.

    A sensor whose host is lost stays in it, and makes it infeasible.
    """
    application = problem.application
    if condition.speed:
        networks = [n.but(variants=[_slowed(v, condition.speed) for v in n.variants]) for n in application.networks]
        application = application.but(networks=networks)
    tighter = {total: min(limit, problem.limits.get(total, limit)) for total, limit in condition.limits.items()}
    hardware = _what_is_left(problem.hardware, condition)
    return problem.but(hardware=hardware, application=application, limits=problem.limits | tighter)


def carrying(problem: Problem, parts: Collection[str]) -> Problem:
    """The problem with these parts on board: they use up its limits whether or not they are in use, or alive."""
    added = [part for name, part in problem.hardware.parts().items() if name in parts and name not in problem.owned]
    left = {
        total: max(0.0, problem.limits[total] - sum(part.figure(total) for part in added))
        for total in CARRIED_TOTALS
        if total in problem.limits
    }
    return problem.but(owned=[*problem.owned, *(part.id for part in added)], limits=problem.limits | left)


def conceding(
    problem: Problem, given_up: Collection[str], reduced: Collection[str], rates_hz: Mapping[str, float]
) -> Problem:
    """The problem without the sensors and networks given up, and with lower floors and rates for those reduced."""
    asked_hz = asked_rates_hz(problem.application)

    def kept(network: Network) -> Network:
        floor = network.min_accuracy
        if network.id in reduced and network.fallback_accuracy is not None:
            floor = min(floor, network.fallback_accuracy)
        # Every rate is spelt out, so that losing or slowing an input does not change its reader's.
        rate_hz = rates_hz.get(network.id, float(asked_hz[network.id])) if asked_hz else None
        inputs = [i for i in network.inputs if i.source not in given_up]
        return network.but(inputs=inputs, min_accuracy=floor, rate_hz=rate_hz)

    application = problem.application.but(
        sensors=[s for s in problem.application.sensors if s.id not in given_up],
        networks=[kept(n) for n in problem.application.networks if n.id not in given_up],
    )
    return problem.but(application=application)


def _what_is_left(hardware: Hardware, condition: Condition) -> Hardware:
    lost = hardware.lost_with(condition.down)

    def shrunk(holder: Holder) -> Holder:
        if holder.memory_mib is None or holder.id not in condition.memory:
            return holder
        return holder.but(memory_mib=holder.memory_mib * condition.memory[holder.id])

    links = [link for link in hardware.links if link.id not in lost]
    boards = [board for board in hardware.boards if board.id not in lost]
    return hardware.but(
        processors=[shrunk(p) for p in hardware.processors if p.id not in lost],
        routers=[router for router in hardware.routers if router.id not in lost],
        links=[
            link.but(bandwidth_mbps=link.bandwidth_mbps * share)
            if (share := condition.bandwidth.get(link.id))
            else link
            for link in links
        ],
        boards=[shrunk(board).but(parts=[part for part in board.parts if part not in lost]) for board in boards],
    )


def _slowed(variant: Variant, speed: Mapping[str, float]) -> Variant:
    def stretched(times_ms: dict[str, float]) -> dict[str, float]:
        return {processor: ms / speed.get(processor, 1) for processor, ms in times_ms.items()}

    return variant.but(
        latency_ms=stretched(variant.latency_ms),
        occupancy_ms=stretched(variant.occupancy_ms),
        expected_ms=stretched(variant.expected_ms),
    )
