from dataclasses import replace
from itertools import pairwise
from time import monotonic

import pytest

from fatbit.rules import check
from fatbit.solver.heuristics.improvement import Improver
from fatbit.solver.heuristics.waiting import without_waiting
from fatbit.solver.instance import Instance
from fatbit.solver.ledger import Ledger
from tests.solver.systems import network, processor, sensor, star

CHAIN = ["cam", *(f"step{index}" for index in range(12))]


@pytest.mark.parametrize(
    "networks",
    [
        [network("x", {"host": 5})],
        [network("x", {"npu": 5}, rate_hz=75), network("y", {"host": 1}, ["x"])],
        [network("track", {"npu": 2}, ["cam", {"from": "track", "previous": True}], rate_hz=150)],
        [network("x", {"npu": 2}, ["cam", {"from": "y", "previous": True}]), network("y", {"host": 2}, ["x"])],
        [network(name, {"host": 1}, [source], rate_hz=50) for source, name in pairwise(CHAIN)],
    ],
)
def test_whole_periods_of_waiting_are_taken_out(networks):
    problem = star(networks, [processor("npu")], sensors=[sensor(output_bytes=1000)])
    ledger = Ledger(Instance(problem), monotonic() + 600)
    Improver(ledger, seed=0).begin()
    prompt, late_us = without_waiting(ledger.best, ledger.halted), 30 * ledger.instance.period_us
    late = replace(
        prompt,
        starts_us={job: start_us + late_us for job, start_us in prompt.starts_us.items()},
        sends_us={leg: {frame: us + late_us for frame, us in sent.items()} for leg, sent in prompt.sends_us.items()},
    )
    check(problem, late.mapping(0))
    again = without_waiting(late, ledger.halted)
    assert (again.starts_us, again.sends_us) == (prompt.starts_us, prompt.sends_us)
