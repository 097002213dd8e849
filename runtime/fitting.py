"""Whether a stored mapping still holds with less speed, bandwidth, memory or power than it was made for."""

from collections import defaultdict
from contextlib import suppress
from functools import partial

from ..rules import Layout, Violation, enforce, totals_of
from ..rules.layout import Delivery, DeliveryKey
from ..schemas import Condition, Fallback, Problem, Total
from ..schemas.conditions import conceding, under
from ..schemas.units import US_PER_MS
from ..schemas.workload import microseconds


def still_fits(problem: Problem, stored: Fallback, condition: Condition) -> bool:
    return totals_under(problem, stored, condition) is not None


def totals_under(problem: Problem, stored: Fallback, condition: Condition) -> dict[Total, float] | None:
    """None if it breaks a rule. Lost parts are left aside, and a run may start late, as it would when running."""
    left = under(problem.but(pinned={}, survive=0), condition.but(down=[]))
    if not stored.complete:
        left = conceding(left, stored.given_up, stored.reduced, stored.rates_hz)
    with suppress(Violation):
        return enforce(delayed(left, stored))
    with suppress(Violation):  # `delayed` gives a link to one transfer at a time, where several may have shared it
        return totals_of(left, stored)
    return None


def delayed(problem: Problem, stored: Fallback) -> Layout:
    """The same runs and transfers in the same order, each put off until its inputs and its hardware are there."""
    layout = Layout(problem, stored)
    _Sweep(layout).delay_all()
    return layout


class _Sweep:
    """One pass through a period, which moves the starts in a layout."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._free_us: dict[object, int] = defaultdict(int)  # by processor, and by channel of a link
        self._resident: dict[str, tuple[str, str]] = {}
        self._reads = {(name, f.number): f.reads for name, task in layout.workload.tasks.items() for f in task.frames}

    def delay_all(self) -> None:
        layout = self._layout
        position = {name: index for index, name in enumerate((*layout.workload.feeds, *layout.workload.tasks))}
        steps = [((at_us, position[key[0]], 0), partial(self._run, key)) for key, at_us in layout.starts_us.items()]
        steps += [((d.start_us, position[key[0]], 1), partial(self._send, key)) for key, d in layout.deliveries.items()]
        for _, delay in sorted(steps, key=lambda step: step[0]):
            delay()

    def _run(self, key: tuple[str, int]) -> None:
        layout, placed = self._layout, self._layout.placed[key[0]]
        host = placed.processor.id
        switch_us = placed.switch_us if self._resident.get(host, placed.resident) != placed.resident else 0
        arrivals_us = [layout.arrival_us(key[0], read) for read in self._reads[key]]
        layout.starts_us[key] = max(layout.starts_us[key], self._free_us[host] + switch_us, *arrivals_us)
        self._free_us[host], self._resident[host] = layout.starts_us[key] + placed.occupancy_us, placed.resident

    def _send(self, key: DeliveryKey) -> None:
        layout, delivery = self._layout, self._layout.deliveries[key]
        channels = [
            (link.id, None if link.sharing == "one_channel" else origin)
            for link, origin in zip(delivery.links, delivery.nodes, strict=False)
            if link.sharing != "unlimited"
        ]
        ready_us = layout.ready_us(delivery.stated.source, delivery.stated.frame)
        start_us = max(delivery.start_us, ready_us, *(self._free_us[channel] for channel in channels))
        self._free_us.update(dict.fromkeys(channels, start_us + microseconds(delivery.flow_ms)))
        stated = delivery.stated.but(start_ms=start_us / US_PER_MS)
        layout.deliveries[key] = Delivery(stated, delivery.links, delivery.nodes, delivery.bits)
