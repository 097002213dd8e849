"""Whether a stored mapping still holds with less speed, bandwidth, memory or power than it was made for."""

from collections import defaultdict

from ..rules import Layout, Violation, fits
from ..rules.layout import Delivery, DeliveryKey
from ..schemas import Condition, Fallback, Problem
from ..schemas.conditions import conceding, under
from ..schemas.workload import US_PER_MS, microseconds


def still_fits(problem: Problem, stored: Fallback, condition: Condition) -> bool:
    """Lost parts are left aside. A run may start later than stored, as it would in a running system."""
    left = under(problem.but(pinned={}, survive=0), condition.but(down=[]))
    left = conceding(left, stored.given_up, stored.reduced, stored.rates_hz)
    try:
        return fits(left, stored) or fits(left, _Delayed(Layout(left, stored)).mapping(stored))
    except Violation:
        return False


class _Delayed:
    """The same runs and transfers in the same order, each put off until its inputs and its hardware are there."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._free_us: dict[object, int] = defaultdict(int)  # by processor, and by channel of a link
        self._resident: dict[str, tuple[str, str]] = {}
        self._reads = {(name, f.number): f.reads for name, task in layout.workload.tasks.items() for f in task.frames}
        position = {name: index for index, name in enumerate(layout.hosts)}
        position |= {name: len(position) + index for index, name in enumerate(layout.workload.tasks)}
        steps = [((start_us, position[key[0]], 0), self._run, key) for key, start_us in layout.starts_us.items()]
        steps += [((d.start_us, position[key[0]], 1), self._send, key) for key, d in layout.deliveries.items()]
        for _, delay, key in sorted(steps, key=lambda step: step[0]):
            delay(key)

    def mapping(self, stored: Fallback) -> Fallback:
        starts_us = self._layout.starts_us
        runs = [run.but(start_ms=starts_us[run.network, run.frame] / US_PER_MS) for run in stored.schedule.runs]
        transfers = [delivery.stated for delivery in self._layout.deliveries.values()]
        return stored.but(schedule=stored.schedule.but(runs=runs, transfers=transfers))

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
