"""The rules of placement: what may run where, and what must fit."""

from collections.abc import Iterator
from typing import NamedTuple

from ..schemas import Board, Processor
from .layout import Layout, Violation

ROUNDING = 1e-9  # sums of floats may pass an exact fit by this share


class Holding(NamedTuple):
    """How much of one stated capacity the resident variants take."""

    part: str
    capacity: str  # memory_mib, weight_memory_kib, or a resource's name
    used: float
    available: float


def exceeds(amount: float, limit: float) -> bool:
    return amount > limit * (1 + ROUNDING) + ROUNDING


def check_choices(layout: Layout) -> None:
    """A variant reaches its network's floor, on a processor that the network and its pins allow."""
    for name, placed in layout.placed.items():
        network, variant, host = placed.task.network, placed.variant, placed.processor.id
        if variant.score < network.min_accuracy:
            raise Violation(f"{variant.id} of {name} is below its accuracy floor")
        if network.processors is not None and host not in network.processors:
            raise Violation(f"{name} is not allowed on {host}")
        pin = layout.problem.pinned.get(name) or layout.problem.pinned.get(network.id)
        if pin and (pin.processor != host or pin.variant not in (None, variant.id)):
            raise Violation(f"{name} is not as it is pinned")


def check_ties(layout: Layout) -> None:
    """Networks that `same_variant_as` joins take the same variant, in all their copies."""
    leaders = {network.same_variant_as for network in layout.problem.application.networks}
    taken: dict[str, str] = {}
    for name, placed in layout.placed.items():
        leader = placed.task.network.same_variant_as or placed.task.network.id
        if leader in leaders and taken.setdefault(leader, placed.variant.id) != placed.variant.id:
            raise Violation(f"{name} does not take the same variant as {leader}")


def check_capacities(layout: Layout) -> None:
    """All the variants on a processor, and on a board, fit it together."""
    for holding in holdings(layout):
        if exceeds(holding.used, holding.available):
            part, capacity, used, available = holding
            raise Violation(f"{part} holds {used:g} of {capacity}, and has {available:g}")


def holdings(layout: Layout) -> Iterator[Holding]:
    """Every stated capacity of the processors that host a network, and of the boards in use."""
    residents = {host: {p.resident: p.variant for p in placed}.values() for host, placed in layout.on.items()}
    holders: list[tuple[Processor | Board, set[str]]] = [(on[0].processor, {host}) for host, on in layout.on.items()]
    holders += [(board, layout.aboard[board.id]) for board in layout.boards]
    for holder, hosts in holders:
        variants = [variant for host in sorted(hosts) for variant in residents.get(host, ())]
        if holder.memory_mib is not None:
            yield Holding(holder.id, "memory_mib", sum(v.memory_mib for v in variants), holder.memory_mib)
        if isinstance(holder, Processor) and holder.weight_memory_kib is not None:
            yield Holding(holder.id, "weight_memory_kib", sum(v.weight_kib for v in variants), holder.weight_memory_kib)
        for resource, available in holder.resources.items():
            yield Holding(holder.id, resource, sum(v.resources.get(resource, 0) for v in variants), available)
