"""Figures and requirements in the user's words."""

from collections.abc import Iterable
from typing import Any

from ...rules.placement import demand
from ...schemas import Network, Problem, Total
from ...schemas.precision import narrowest_holding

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


def listed(names: Iterable[str]) -> str:
    names = list(names)
    if len(names) > MOST_NAMED:
        names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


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


def demands(capacity: str, networks: list[Network]) -> str:
    """The least that each network takes of a capacity."""
    _, unit = CAPACITIES.get(capacity, ("", ""))
    least = {
        network.id: min((demand(v, capacity) for v in network.variants if v.score >= network.min_accuracy), default=0)
        for network in networks
    }
    return listed(f"{name} needs {quantity(amount, unit)}" for name, amount in least.items() if amount)


def able_hosts(problem: Problem, network: Network) -> list[str]:
    """The processors that have a precision and a latency for one of the variants that reach its floor."""
    variants = [variant for variant in network.variants if variant.score >= network.min_accuracy]
    return [
        processor.id
        for processor in problem.hardware.processors
        if network.processors is None or processor.id in network.processors
        if any(processor.id in v.latency_ms and narrowest_holding(v.precision, processor.precisions) for v in variants)
    ]


def where_it_runs(problem: Problem, network: Network) -> str:
    if hosts := able_hosts(problem, network):
        return f"{network.id} can run only on {listed(hosts)}"
    if not network.variants:
        return f"{network.id} has no variant that suits any processor"
    precisions = listed(dict.fromkeys(v.precision for v in network.variants if v.score >= network.min_accuracy))
    return f"no processor has both a latency for {network.id} and a precision that holds {precisions or 'it'}"
