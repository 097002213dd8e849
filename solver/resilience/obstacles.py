"""What can be said, without solving, of why a network cannot run on what is left."""

from ...rules.placement import capacities, demand, exceeds
from ...schemas import Network, Problem, Processor, Sensor, Variant
from ..explain.phrases import CAPACITIES, listed, quantity, ways_to_run
from .damage import reachable

MS_PER_S = 1000


def obstacle(problem: Problem, network: Network, sensors: list[Sensor], lowest_hz: float | None) -> str | None:
    """`sensors` are those that it needs. None if nothing plain would stop it, were it alone."""
    floor = min(network.min_accuracy, 1 if network.fallback_accuracy is None else network.fallback_accuracy)
    if not (ways := ways_to_run(problem, network.but(min_accuracy=floor))):
        return "no processor that is left can run it"
    for sensor in sensors:
        within_reach = reachable(problem.hardware, [sensor.at])
        if not (ways := [(variant, host) for variant, host in ways if host in within_reach]):
            return f"{sensor.id} is cut off from every processor that could run it"

    processors = {processor.id: processor for processor in problem.hardware.processors}
    modes = [mode for board in problem.hardware.boards for mode in board.modes]
    allowed_ms = MS_PER_S * network.spread / network.runs_per_frame / lowest_hz if lowest_hz else None
    lacks: dict[str, str] = {}
    for variant, host in sorted(ways, key=lambda way: (way[0].memory_mib, way[0].latency_ms[way[1]])):
        quickened = any(mode.speed.get(host, 1) > 1 for mode in modes)
        lack = _too_large(variant, processors[host]) or (
            not quickened and _too_slow(network, variant, host, allowed_ms)
        )
        if not lack:
            return None
        lacks.setdefault(host, lack)
    return listed(lacks.values())


def _too_large(variant: Variant, processor: Processor) -> str | None:
    for capacity, available in capacities(processor).items():
        if exceeds(needed := demand(variant, capacity), available):
            noun, unit = CAPACITIES.get(capacity, (capacity, ""))
            return f"it needs {quantity(needed, unit)} of {noun} where {processor.id} has {quantity(available)}"
    return None


def _too_slow(network: Network, variant: Variant, host: str, allowed_ms: float | None) -> str | None:
    latency_ms = variant.latency_ms[host]
    late = network.deadline_ms is not None and exceeds(latency_ms, network.deadline_ms)
    behind = allowed_ms is not None and exceeds(variant.occupancy_ms.get(host, latency_ms), allowed_ms)
    return f"{quantity(latency_ms, 'ms')} on {host} is too slow" if late or behind else None
