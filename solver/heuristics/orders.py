"""The orders in which the list scheduler takes tasks."""

from collections import Counter
from collections.abc import Iterator, Mapping
from heapq import heapify, heappop, heappush
from random import Random

from ..instance import Instance
from ..options import Option
from ..plan import Draft
from ..space import Space

LIKELY_LATENCY = 1.5  # of the latency with no waiting


def by_urgency(space: Space, wished: Mapping[str, Option], random: Random | None = None, noise: float = 0) -> list[str]:
    return respecting_inputs(space.instance, latest_starts_us(space, wished, random, noise))


def latest_starts_us(
    space: Space, wished: Mapping[str, Option], random: Random | None = None, noise: float = 0
) -> dict[str, float]:
    """What the wished options, or else typical ones, would allow. Each run's time is varied by `noise`."""
    instance, latest_us = space.instance, {}
    # A deadline is only as pressing as the latency, if that is to be as short as it can be.
    within_us = min(space.longest_us, LIKELY_LATENCY * space.shortest_us) if instance.price_per_us else space.longest_us
    for name, task in reversed(instance.tasks.items()):
        own = wished.get(name)
        end_us = task.frames[0].release_us + min(space.allowances_us[name] - within_us, 0)
        for reader, stream in instance.readers[name]:
            if own and reader in wished:
                delay_us = instance.topology.delays_us(own.processor, stream.size_bytes).get(
                    wished[reader].processor, 0
                )
            else:
                delay_us = space.typical_delays_us[stream]
            end_us = min(end_us, latest_us[reader] - delay_us)
        run_us = own.latency_us if own else space.typical_runs_us[name]
        latest_us[name] = end_us - run_us * (random.lognormvariate(0, noise) if random else 1)
    return latest_us


def by_start(instance: Instance, draft: Draft) -> list[str]:
    """As in a schedule. Tasks that it lacks come last."""
    firsts = {name: (name, task.frames[0].number) for name, task in instance.tasks.items()}
    return respecting_inputs(instance, {name: draft.starts_us.get(job, float("inf")) for name, job in firsts.items()})


def respecting_inputs(instance: Instance, keys: Mapping[str, float]) -> list[str]:
    """By rising key, but each after those whose current frame it reads."""
    front = Front(instance)
    ready = [(keys[name], name) for name in front.first]
    heapify(ready)
    order = []
    while ready:
        order.append(name := heappop(ready)[1])
        for reader in front.after(name):
            heappush(ready, (keys[reader], reader))
    return order


class Front:
    """Which tasks may be taken next."""

    def __init__(self, instance: Instance) -> None:
        self._readers = instance.readers
        self._waiting = Counter(reader for readers in instance.readers.values() for reader, _ in readers)
        self.first = [name for name in instance.tasks if not self._waiting[name]]

    def after(self, task: str) -> Iterator[str]:
        """Those that waited only for this one."""
        for reader, _ in self._readers[task]:
            self._waiting[reader] -= 1
            if not self._waiting[reader]:
                yield reader
