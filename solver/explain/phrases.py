"""Figures and requirements in the user's words."""

from collections.abc import Iterable
from typing import Any

from ...rules.placement import demand
from ...schemas import Network, Problem, Total, Variant
from ...schemas.precision import narrowest_holding
from ...schemas.units import MS_PER_S
from .edits import with_only

MOST_NAMED = 6
TOTALS: dict[Total, tuple[str, str]] = {
    "power_w": ("power", "W"),
    "peak_power_w": ("peak power", "W"),
    "energy_mj": ("energy", "mJ"),
    "latency_ms": ("latency", "ms"),
    "mass_g": ("mass", "g"),
    "volume_cm3": ("volume", "cm3"),
    "cost": ("cost", ""),
    "accuracy_loss": ("accuracy loss", ""),
}
CAPACITIES = {
    "memory_mib": ("memory", "MiB"),
    "weight_memory_kib": ("weight memory", "KiB"),
    "max_power_w": ("power cap", "W"),
}


def sentence(text: str) -> str:
    """Ids keep their case, so only the articles that begin our own phrases are raised."""
    return ("The" + text[3:] if text.startswith("the ") else text) + "."


def listed(names: Iterable[str], last: str = "and") -> str:
    names = list(names)
    if len(names) > MOST_NAMED:
        names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def quantity(value: Any, unit: str = "") -> str:
    if isinstance(value, dict):
        return " as ".join(value.values())
    if isinstance(value, list):
        return listed(value) or "none"
    return value if isinstance(value, str) else f"{value:,.6g} {unit}".strip()


def ruled_out(network: Network) -> str:
    """What a network's floor excludes."""
    if all(variant.score < network.min_accuracy for variant in network.variants):
        return f"its best variant reaches {max((variant.score for variant in network.variants), default=0):.4g}"
    below = (f"{v.id} ({v.score:.4g})" for v in network.variants if v.score < network.min_accuracy)
    return f"that rules out {listed(below)}"


def demands(capacity: str, problem: Problem, networks: list[Network]) -> str:
    """The least that each network takes of a capacity."""
    _, unit = CAPACITIES.get(capacity, ("", ""))
    least = {
        n.id: min((demand(variant, capacity) for variant, _ in ways_to_run(problem, n)), default=0) for n in networks
    }
    text = listed(f"{name} needs {quantity(amount, unit)}" for name, amount in least.items() if amount)
    if (
        text
        and len(networks) == 1
        and len(hosts := able_hosts(problem, networks[0])) < len(problem.hardware.processors)
    ):
        text += f", and can run only on {listed(hosts, 'or')}"
    return text


def run_times(problem: Problem, networks: list[Network]) -> str:
    """The least time that these networks and all that they read take, the longest first."""
    least_ms = {
        network.id: min((variant.latency_ms[host] for variant, host in ways_to_run(problem, network)), default=0)
        for network in with_only(problem, [network.id for network in networks]).application.networks
    }
    slowest = sorted(filter(least_ms.get, least_ms), key=lambda name: -least_ms[name])
    times = listed(f"{name} takes {quantity(least_ms[name], 'ms')}" for name in slowest)
    return times and f"at best, {times}"


def workload(rate_hz: float, problem: Problem, networks: list[Network]) -> str:
    return "; ".join(filter(None, [f"that is a frame every {MS_PER_S / rate_hz:.4g} ms", run_times(problem, networks)]))


def traffic(problem: Problem, networks: list[Network]) -> str:
    """The largest input of these networks."""
    sizes = {each.id: each.output_bytes for each in (*problem.application.sensors, *problem.application.networks)}
    reads = [(sizes[i.source] if i.bytes is None else i.bytes, i.source, n.id) for n in networks for i in n.inputs]
    size_bytes, source, reader = max(reads, default=(0, "", ""))
    return f"{reader} reads {size_bytes:,.0f} bytes of {source} a frame" if size_bytes else ""


def too_little(problem: Problem, networks: list[Network]) -> str:
    return f"that is too little for {listed(network.id for network in networks)}"


def homeless(problem: Problem, networks: list[Network]) -> str:
    names = listed(network.id for network in networks if not ways_to_run(problem, network))
    return names and f"no variant of {names} can run there"


def able_hosts(problem: Problem, network: Network) -> list[str]:
    return list(dict.fromkeys(host for _, host in ways_to_run(problem, network)))


def ways_to_run(problem: Problem, network: Network) -> list[tuple[Variant, str]]:
    """The variants that reach a network's floor, on the allowed processors that can run them."""
    pin = problem.pinned.get(network.id)
    return [
        (variant, processor.id)
        for processor in problem.hardware.processors
        if (network.processors is None or processor.id in network.processors)
        and (not pin or pin.processor == processor.id)
        for variant in network.variants
        if variant.score >= network.min_accuracy
        and (not pin or pin.variant in (None, variant.id))
        and processor.id in variant.latency_ms
        and narrowest_holding(variant.precision, processor.precisions)
    ]


def where_it_runs(problem: Problem, network: Network) -> str:
    if hosts := able_hosts(problem, network):
        return f"{network.id} can run only on {listed(hosts, 'or')}"
    if not network.variants:
        return f"{network.id} has no variant that suits any processor"
    precisions = listed(dict.fromkeys(v.precision for v in network.variants if v.score >= network.min_accuracy))
    return f"no processor has both a latency for {network.id} and a precision that holds {precisions or 'it'}"
