from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fatbit.schemas import Application, InputError, Workload, validated
from fatbit.schemas.rates import MOST_FRAMES_PER_PERIOD


def unrolled(sensors, *networks):
    variants = [{"id": "v", "precision": "int8", "latency_ms": {}}]
    document = {
        "sensors": [{"at": "cpu", **sensor} for sensor in sensors],
        "networks": [{"variants": variants, **network} for network in networks],
    }
    return Workload(validated(Application, document))


def at_rates(*rates_hz):
    sensors = [{"id": f"s{i}", "rate_hz": rate} for i, rate in enumerate(rates_hz)]
    return unrolled(sensors, {"id": "n", "inputs": ["s0"]})


def reads(workload, task):
    return [[read[:3] for read in frame.reads] for frame in workload.tasks[task].frames]


def test_a_slower_reader_takes_the_latest_frame_at_its_release():
    workload = unrolled([{"id": "s", "rate_hz": 30}], {"id": "n", "inputs": ["s"], "rate_hz": 20})
    assert workload.period_us == 100_000
    assert reads(workload, "n") == [[("s", 0, 0)], [("s", 1, 0)]]


def test_the_frame_before_the_first_is_the_last_of_the_period_before():
    sensors = [{"id": "s", "rate_hz": 20}, {"id": "slow", "rate_hz": 10}]
    workload = unrolled(sensors, {"id": "n", "inputs": ["s", {"from": "n", "previous": True}]})
    assert [frame[1] for frame in reads(workload, "n")] == [("n", 1, 1), ("n", 0, 0)]


def test_streams_are_followed_until_a_network_merges_them():
    workload = unrolled(
        [{"id": "s", "rate_hz": 5, "streams": 2}],
        {"id": "each", "inputs": ["s"]},
        {"id": "all", "inputs": ["each"], "merges": True},
    )
    assert reads(workload, "each[1]") == [[("s[1]", 0, 0)]]
    assert reads(workload, "all") == [[("each[0]", 0, 0), ("each[1]", 0, 0)]]


def test_a_spread_deals_frames_in_turn():
    workload = unrolled(
        [{"id": "s", "rate_hz": 10}], {"id": "n", "inputs": ["s"], "spread": 2}, {"id": "after", "inputs": ["n"]}
    )
    assert workload.period_us == 200_000
    assert reads(workload, "after") == [[("n#0", 0, 0)], [("n#1", 1, 0)]]


@pytest.mark.parametrize(
    ("asked", "planned"), [((29.97, 30), (30, 30)), ((29.97, 5), (30, 5)), ((30, 7), (30, 7)), ((29.97,), ("29.97",))]
)
def test_rates_are_rounded_up_only_when_the_period_would_be_too_long(asked, planned):
    workload = at_rates(*asked)
    assert [workload.planned_hz[f"s{i}"] for i in range(len(asked))] == [Fraction(rate) for rate in planned]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.floats(0.01, 2000).map(lambda rate: round(rate, 2)), min_size=1, max_size=4))
def test_no_rate_is_planned_slower_than_asked_and_the_period_stays_short(rates_hz):
    workload = at_rates(*rates_hz)
    assert all(workload.planned_hz[name] >= asked for name, asked in workload.asked_hz.items())
    assert max(len(feed.releases_us) for feed in workload.feeds.values()) <= MOST_FRAMES_PER_PERIOD


def test_too_many_frames_are_refused():
    with pytest.raises(InputError, match="fewer streams"):
        unrolled(
            [{"id": "s", "rate_hz": 600, "streams": 1000}, {"id": "t", "rate_hz": 1}], {"id": "n", "inputs": ["s"]}
        )


def test_an_id_may_not_clash_with_a_copy():
    with pytest.raises(InputError, match=r"n\[0\]"):
        unrolled([{"id": "s", "streams": 2}], {"id": "n", "inputs": ["s"]}, {"id": "n[0]"})
