"""What is booked on a processor or a link, and when there is next room. Booking gives a new timeline."""

from bisect import bisect_right
from collections.abc import Hashable
from typing import NamedTuple

from .options import Option
from .program import exceeds, tolerating

FOR_EVER_US = 2**200  # the period of a schedule that does not repeat


class Turns(NamedTuple):
    """The runs on a processor, in the order of their starts within the period."""

    period_us: int
    starts_us: tuple[int, ...] = ()
    runs: tuple[Option, ...] = ()

    def earliest(self, ready_us: int, run: Option) -> int | None:
        period_us, starts_us, runs = self
        if not runs or not run.hold_us:
            return ready_us
        offset_us, count = ready_us % period_us, len(runs)
        lap_us, index = ready_us - offset_us, bisect_right(starts_us, offset_us)
        before = runs[index - 1]
        before_us = lap_us + starts_us[index - 1] - (0 if index else period_us)
        for _ in range(count + 1):
            if index == count:
                lap_us, index = lap_us + period_us, 0
            after, after_us = runs[index], lap_us + starts_us[index]
            start_us = max(ready_us, before_us + before.hold_us + _switch_us(before.resident, run))
            if start_us + run.hold_us + _switch_us(run.resident, after) <= after_us:
                return start_us
            before, before_us, index = after, after_us, index + 1
        return None

    def abutting(self, ready_us: int, run: Option) -> int:
        """The next time at which a run would follow the last of the period without a gap. The first starts a period."""
        last = self.runs[-1] if self.runs else None
        offset_us = self.starts_us[-1] + last.hold_us + _switch_us(last.resident, run) if last else 0
        return ready_us + (offset_us - ready_us) % self.period_us

    def booking(self, start_us: int, run: Option) -> "Turns":
        period_us, starts_us, runs = self
        if not run.hold_us:
            return self
        at = bisect_right(starts_us, start_us % period_us)
        return Turns(period_us, (*starts_us[:at], start_us % period_us, *starts_us[at:]), (*runs[:at], run, *runs[at:]))

    def without(self, start_us: int, run: Option) -> "Turns":
        period_us, starts_us, runs = self
        if not run.hold_us:
            return self
        at = bisect_right(starts_us, start_us % period_us)
        return Turns(period_us, starts_us[: at - 1] + starts_us[at:], runs[: at - 1] + runs[at:])


def _switch_us(resident: Hashable, run: Option) -> int:
    return run.switch_us and (run.switch_us if run.resident != resident else 0)


class Traffic(NamedTuple):
    """The load on a link, in steps over the period."""

    period_us: int
    capacity_mbps: float
    steps_us: tuple[int, ...] = (0,)
    loads_mbps: tuple[float, ...] = (0,)

    def earliest(self, ready_us: int, flow_us: int, mbps: float) -> int | None:
        period_us, capacity_mbps, steps_us, loads_mbps = self
        laps, flow_us = divmod(flow_us, period_us)  # a flow of a period or more never stops
        if laps and exceeds(max(loads_mbps) + laps * mbps, capacity_mbps):
            return None
        if not flow_us:
            return ready_us
        most_mbps = tolerating(capacity_mbps) - (laps + 1) * mbps
        start_us, offset_us = ready_us, ready_us % period_us
        lap_us, index = ready_us - offset_us, bisect_right(steps_us, offset_us) - 1
        while start_us - ready_us < period_us:
            full = loads_mbps[index] > most_mbps
            index += 1
            if index == len(steps_us):
                lap_us, index = lap_us + period_us, 0
            if full:
                start_us = lap_us + steps_us[index]
            elif start_us + flow_us <= lap_us + steps_us[index]:
                return start_us
        return None

    def booking(self, start_us: int, flow_us: int, mbps: float) -> "Traffic":
        period_us, steps_us, loads_mbps = self.period_us, list(self.steps_us), list(self.loads_mbps)
        laps, flow_us = divmod(flow_us, period_us)
        if laps:
            loads_mbps = [load_mbps + laps * mbps for load_mbps in loads_mbps]

        def split(at_us: int) -> int:
            index = bisect_right(steps_us, at_us)
            if steps_us[index - 1] == at_us:
                return index - 1
            steps_us.insert(index, at_us)
            loads_mbps.insert(index, loads_mbps[index - 1])
            return index

        from_us = start_us % period_us
        until_us = from_us + flow_us
        spans = [(from_us, until_us)] if until_us <= period_us else [(from_us, period_us), (0, until_us - period_us)]
        for low_us, high_us in spans:
            for index in range(split(low_us), split(high_us) if high_us < period_us else len(steps_us)):
                loads_mbps[index] += mbps
        if mbps < 0:  # a booking is taken back, and with it the steps that it made
            kept = [i for i, load in enumerate(loads_mbps) if not i or abs(load - loads_mbps[i - 1]) > -mbps * 1e-12]
            steps_us, loads_mbps = [steps_us[i] for i in kept], [loads_mbps[i] for i in kept]
        return Traffic(period_us, self.capacity_mbps, tuple(steps_us), tuple(loads_mbps))


def first_opening_us(loads: list[Traffic], ready_us: int, flow_us: int, mbps: float) -> int | None:
    """The first time at which every link of a route has room."""
    at_us, settled = ready_us, not flow_us
    while not settled:
        settled = True
        for load in loads:
            free_us = load.earliest(at_us, flow_us, mbps)
            if free_us is None or free_us - ready_us >= load.period_us:
                return None
            at_us, settled = free_us, settled and free_us == at_us
    return at_us
