"""An application unrolled over one period: the tasks to place, their frames, and what each frame reads."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, floor, lcm
from typing import NamedTuple

from .application import Application, Network, Sensor
from .base import InputError
from .rates import asked_rates_hz, in_order, planning_period_s
from .units import US_PER_MS, US_PER_S

MOST_RUNS = 50_000
MOST_READS = 500_000


def microseconds(ms: float) -> int:
    """A duration on the planning grid, rounded up."""
    return ceil(round(ms * US_PER_MS, 6))


class Read(NamedTuple):
    """One frame of a task or a feed that must arrive before a run starts."""

    source: str
    frame: int
    periods_back: int  # 1 if that frame belongs to the period before
    size_bytes: float
    private: bool  # has its own size, so its transfer serves this reader alone


class Frame(NamedTuple):
    number: int
    release_us: int
    reads: tuple[Read, ...]


@dataclass(frozen=True, eq=False)
class Feed:
    """One stream of a sensor."""

    id: str
    sensor: Sensor
    releases_us: tuple[int, ...]  # by frame number


@dataclass(frozen=True, eq=False)
class Task:
    """What takes one variant on one processor: a network, or its copy for one stream or one lane of a spread."""

    id: str
    network: Network
    frames: tuple[Frame, ...]

    @property
    def model(self) -> str:
        """Tasks of one model share a resident variant, and need no switch between them."""
        return self.network.shares or self.network.id


class Workload:
    """The feeds and tasks of a valid application. Each task comes after those whose current frame it reads."""

    def __init__(self, application: Application) -> None:
        self._sources = {source.id: source for source in (*application.sensors, *application.networks)}
        networks = in_order(application)
        self.streams = _count_streams(application.sensors, networks)
        self.asked_hz = asked_rates_hz(application)
        self.period_us: int | None = None
        self.planned_hz: dict[str, Fraction] = {}
        self._frames = dict.fromkeys(self._sources, 1)
        if self.asked_hz:
            self._plan_period(networks)
        self._refuse_too_many(networks)
        feeds = [feed for sensor in application.sensors for feed in self._feeds(sensor)]
        tasks = [task for network in networks for task in self._tasks(network)]
        [(name, uses)] = Counter(each.id for each in (*feeds, *tasks)).most_common(1) or [("", 0)]
        if uses > 1:
            raise InputError("application", f"'{name}' is also the name of another's stream or copy. Rename it.")
        self.feeds = {feed.id: feed for feed in feeds}
        self.tasks = {task.id: task for task in tasks}

    def _plan_period(self, networks: list[Network]) -> None:
        period_s = planning_period_s(set(self.asked_hz.values()))
        frames = {name: ceil(rate * period_s) for name, rate in self.asked_hz.items()}
        # The period must deal every lane of a spread the same number of frames.
        repeats = lcm(*(Fraction(frames[network.id], network.spread).denominator for network in networks))
        self.planned_hz = {name: count / period_s for name, count in frames.items()}
        self._frames = {name: count * repeats for name, count in frames.items()}
        self.period_us = floor(period_s * repeats * US_PER_S)

    def _refuse_too_many(self, networks: list[Network]) -> None:
        runs = {name: frames * self.streams[name] for name, frames in self._frames.items()}
        reads = sum(runs[n.id] * (self.streams[i.source] if n.merges else 1) for n in networks for i in n.inputs)
        if sum(runs.values()) > MOST_RUNS or reads > MOST_READS:
            raise InputError(
                "application",
                f"one period has {sum(runs.values()):,} frames with {reads:,} inputs, and the limits are "
                f"{MOST_RUNS:,} and {MOST_READS:,}. Use rates that divide each other, or fewer streams.",
            )

    def _name(self, source: str, stream: int, frame: int = 0) -> str:
        name = f"{source}[{stream}]" if self.streams[source] > 1 else source
        spread = getattr(self._sources[source], "spread", 1)
        return f"{name}#{frame % spread}" if spread > 1 and self.period_us else name

    def _release_us(self, source: str, frame: int) -> int:
        return ceil(frame * US_PER_S / self.planned_hz[source]) if frame else 0

    def _feeds(self, sensor: Sensor) -> Iterator[Feed]:
        releases_us = tuple(self._release_us(sensor.id, frame) for frame in range(self._frames[sensor.id]))
        for stream in range(self.streams[sensor.id]):
            yield Feed(self._name(sensor.id, stream), sensor, releases_us)

    def _tasks(self, network: Network) -> Iterator[Task]:
        count = self._frames[network.id]
        for stream in range(self.streams[network.id]):
            for lane in range(min(network.spread, count)):
                frames = (
                    Frame(number, self._release_us(network.id, number), tuple(self._reads(network, stream, number)))
                    for number in range(lane, count, network.spread)
                )
                yield Task(self._name(network.id, stream, lane), network, tuple(frames))

    def _reads(self, network: Network, stream: int, number: int) -> Iterator[Read]:
        for given in network.inputs:
            if given.previous and not self.period_us:
                continue  # a single frame has none before it
            count, streams = self._frames[given.source], self.streams[given.source]
            period, frame = divmod(number * count // self._frames[network.id] - given.previous, count)
            private = given.bytes is not None
            size_bytes = self._sources[given.source].output_bytes if given.bytes is None else given.bytes
            for each in range(streams) if network.merges else [stream % streams]:
                yield Read(self._name(given.source, each, frame), frame, -period, size_bytes, private)


def _count_streams(sensors: list[Sensor], networks: list[Network]) -> dict[str, int]:
    streams = {sensor.id: sensor.streams for sensor in sensors}
    for network in networks:
        widest = max((streams[i.source] for i in network.inputs if not i.previous), default=1)
        streams[network.id] = 1 if network.merges else widest
    return streams
