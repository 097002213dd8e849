"""Estimates of what moves would cost, for hundreds at once. They only pick the move that the layout then prices."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ..linear import Array
from ..options import Option
from .fares import Fares
from .layout import Layout, excess

Numbers = NDArray[np.int_]


class Prospects:
    """Options go by their number here. The last number is no option: it is the partner in a move that has none."""

    def __init__(self, layout: Layout, choices: dict[str, list[Option]]) -> None:
        self.layout, self.instance = layout, layout.instance
        self.options = list(chain.from_iterable(choices.values()))
        self.numbers = {option: number for number, option in enumerate(self.options)}
        hosts = sorted({option.processor for option in self.options} | self.instance.sensor_hosts)
        self.hosts = {name: number for number, name in enumerate(hosts)}
        self.tasks = {name: number for number, name in enumerate(choices)}
        self.host = np.array([self.hosts[option.processor] for option in self.options] + [0])
        self.task = np.array([self.tasks[option.task] for option in self.options] + [len(choices)])
        depth = max(len(layout.shares(option)) for option in self.options)
        padded = [(layout.shares(option) + [(0, 0)] * depth)[:depth] for option in self.options] + [[(0, 0)] * depth]
        rooms, self.share = np.array(padded, float).transpose(2, 1, 0)  # a column for each option
        self.room = rooms.astype(int)
        self.of_task = [np.array([self.numbers[option] for option in each]) for each in choices.values()]
        self.on_host = [np.flatnonzero(self.host[:-1] == number) for number in range(len(hosts))]
        self.chosen = np.full(len(choices) + 1, len(self.options))
        self.costs = np.zeros(len(self.options) + 1)
        self._prices = np.array([option.price for option in self.options] + [0.0])
        self._latencies_us = np.array([option.latency_us for option in self.options] + [0])
        self._fares = Fares(layout, hosts)
        self._neighbours = [
            [self.tasks[other] for other in self._joined(name) if other in self.tasks] for name in choices
        ]

    def refresh(self) -> None:
        """Take up the layout's fines and haste, and the loads of its links."""
        self.fares = self._fares.by_stream()
        self.fines, self.limits = np.array(self.layout.fines), np.array(self.layout.limits)
        self._openings = np.array([self.instance.prices[h] * (not self.layout.uses[h]) for h in self.hosts], float)
        haste = np.array([*(self.layout.haste[name] for name in self.tasks), 0])[self.task]
        self._alone = self._prices + (np.array(self.layout.tolls)[self.room] * self.share).sum(axis=0)
        self._alone += haste * (self._latencies_us + np.array(self.layout.queues_us)[self.room[0]])
        self.note(list(self.layout.options.values()))
        for name in self.tasks:
            self._reprice(name)

    def note(self, options: list[Option]) -> None:
        """The layout has taken these."""
        for option in options:
            self.chosen[self.tasks[option.task]] = self.numbers[option]
        self.loads = np.array(self.layout.loads)

    def pick(self, name: str, temperature: float, random: np.random.Generator) -> tuple[list[Option], float]:
        """Another option for a task, perhaps in exchange with a task there, and the rise that is expected of it."""
        self._reprice(name)
        task, nothing, costs = self.tasks[name], len(self.options), self.costs
        own, (going, coming, leaving) = self.chosen[task], self._moves(task, random)
        spare = self.limits - self.loads[: len(self.limits)]
        spare[self.room[:, own]] += self.share[:, own]
        rises = costs[going] + costs[coming] - costs[leaving]
        rises += self._fined(spare, self.room[:, going], self.share[:, going] - self.share[:, leaving])
        rises += self._fined(spare, self.room[:, own, None], self.share[:, coming])
        best = np.argmin(rises - temperature * random.gumbel(size=len(rises)))
        moves = [self.options[number] for number in (going[best], coming[best]) if number not in (own, nothing)]
        return moves, float(rises[best] - rises[own - going[0]])

    def _moves(self, task: int, random: np.random.Generator) -> tuple[Numbers, Numbers, Numbers]:
        """By move, the task's new option, and its partner's new and old ones. Those without a partner come first."""
        own, mine, nothing = self.chosen[task], self.of_task[task], len(self.options)
        mine_at, shuffled = np.full(len(self.hosts), nothing), random.permutation(mine)
        mine_at[self.host[shuffled]] = shuffled
        mine_at[self.host[own]] = nothing
        # Joined tasks that change places would each expect to meet the other, so they count as here already.
        chosen = self.chosen.copy()
        chosen[self._neighbours[task]] = own
        coming = self.on_host[self.host[own]]
        leaving = chosen[self.task[coming]]
        going = mine_at[self.host[leaving]]
        possible, alone = going != nothing, np.full(len(mine), nothing)
        return np.append(mine, going[possible]), np.append(alone, coming[possible]), np.append(alone, leaving[possible])

    def _fined(self, spare: Array, rooms: Numbers, shares: Array) -> Array:
        over = -spare[rooms]
        return (self.fines[rooms] * (excess(over + shares) - excess(over))).sum(axis=0)

    def _joined(self, name: str) -> list[str]:
        sources = (stream.source for stream in self.instance.inputs[name])
        return [*sources, *(reader for stream in self.instance.outputs[name] for reader in stream.needs)]

    def _reprice(self, name: str) -> None:
        """Each option of a task, with the transfers that it would need if the others stayed."""
        layout, hosts, fares = self.layout, self.hosts, self._openings.copy()
        for stream in self.instance.inputs[name]:
            added = self.fares[stream][hosts[layout.hosts[stream.source]]] * stream.frames[name]
            added[[hosts[layout.hosts[reader]] for reader in stream.needs if reader != name]] = 0
            fares += added
        for stream in self.instance.outputs[name]:
            for end, frames in {layout.hosts[reader]: frames for reader, frames in stream.frames.items()}.items():
                fares += self.fares[stream][:, hosts[end]] * frames
        mine = self.of_task[self.tasks[name]]
        self.costs[mine] = self._alone[mine] + fares[self.host[mine]]
