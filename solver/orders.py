"""The orders in which the list scheduler takes tasks."""

from collections.abc import Mapping
from heapq import heapify, heappop, heappush
from random import Random

from .instance import Instance
from .options import Option
from .plan import Draft
from .space import Space


def by_urgency(space: Space, wished: Mapping[str, Option], random: Random | None = None, noise: float = 0) -> list[str]:
    """By the latest start that typical run and transfer times allow, each varied by `noise`."""
    instance, latest_us = space.instance, {}
    for name, task in reversed(instance.tasks.items()):
        own = wished.get(name)
        end_us = task.frames[0].release_us + space.allowances_us[name] - space.longest_us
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
    return respecting_inputs(instance, latest_us)


def by_start(instance: Instance, draft: Draft) -> list[str]:
    """As in a schedule. Tasks that it lacks come last."""
    firsts = {name: (name, task.frames[0].number) for name, task in instance.tasks.items()}
    return respecting_inputs(instance, {name: draft.starts_us.get(job, float("inf")) for name, job in firsts.items()})


def respecting_inputs(instance: Instance, keys: Mapping[str, float]) -> list[str]:
    """By rising key, but each after those whose current frame it reads."""
    waiting = dict.fromkeys(instance.tasks, 0)
    for name in instance.tasks:
        for reader, _ in instance.readers[name]:
            waiting[reader] += 1
    ready = [(keys[name], name) for name, count in waiting.items() if not count]
    heapify(ready)
    order = []
    while ready:
        order.append(name := heappop(ready)[1])
        for reader, _ in instance.readers[name]:
            waiting[reader] -= 1
            if not waiting[reader]:
                heappush(ready, (keys[reader], reader))
    return order
