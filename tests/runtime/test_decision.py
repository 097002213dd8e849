import pytest

from fatbit.schemas import Condition
from fatbit.schemas.conditions import condition_of
from tests.runtime.systems import SOLVED, TRIANGLE, decider_of, solved


def decided(system=SOLVED, **condition):
    decider = decider_of(system)
    decision = decider.decide(decider.situation(Condition(**condition)))
    plan = decider.plans[decision.plan]
    return decision.basis, {task: plan.hosts[task] for task in plan.workload.tasks if task not in decision.stopped}


def test_every_foreseen_state_gets_its_own_fallback():
    problem, _, fallbacks = SOLVED
    for fallback in (fallback for fallback in fallbacks if fallback.found):
        condition = condition_of(problem, fallback.down, fallback.scenarios)
        hosts = {task: placement.processor for task, placement in fallback.placements.items()}
        assert decided(**condition.model_dump()) == ("table", hosts)


def test_a_link_that_went_with_its_processor_makes_no_other_state():
    assert decided(down=["fast", "host_fast"]) == ("table", {"detect": "spare", "label": "spare"})


def test_a_cut_connection_is_its_link_down():
    decider = decider_of(SOLVED)
    plan = decider.plans[decider.decide(decider.situation(Condition(), frozenset([frozenset(["host", "fast"])]))).plan]
    assert plan.routes["camera", "fast"].hops == ("host", "spare", "fast")


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"down": ["host_fast", "fast_spare"]}, ("fits", {"detect": "spare", "label": "spare"})),
        ({"limits": {"power_w": 5}}, ("fits", {"detect": "fast", "label": "fast"})),
        ({"limits": {"power_w": 1.6}}, ("fits", {"detect": "fast"})),
        ({"limits": {"power_w": 0.01}}, ("nearest", {"detect": "fast"})),
        ({"speed": {"fast": 1}}, ("table", {"detect": "fast", "label": "fast"})),
        ({"speed": {"fast": 0.9}}, ("fits", {"detect": "fast", "label": "fast"})),  # later, and still in time
        ({"speed": {"fast": 0.4}}, ("fits", {"detect": "spare", "label": "spare"})),
        ({"bandwidth": {"host_fast": 0.5}}, ("fits", {"detect": "fast", "label": "fast"})),
        ({"down": ["fast", "spare"]}, ("partial", {})),
    ],
)
def test_an_unforeseen_state_gets_the_best_stored_mapping_that_fits(condition, expected):
    assert decided(**condition) == expected


def test_a_link_too_slow_for_the_deadline_is_avoided():
    decider = decider_of(SOLVED)
    decision = decider.decide(decider.situation(Condition(bandwidth={"host_fast": 0.1})))
    assert decision.basis == "fits"
    assert "host_fast" not in decider.plans[decision.plan].stored.parts


def test_without_a_fallback_whatever_still_can_runs_on():
    split = {"detect": "fast", "label": "spare"}
    assert decided(solved(TRIANGLE, split), down=["spare"]) == ("partial", {"detect": "fast"})
    assert decided(solved(TRIANGLE, split), down=["fast"]) == ("partial", {})
    optional = TRIANGLE.replace("inputs: [detect]", "inputs: [camera, {from: detect, optional: true}]")
    assert decided(solved(optional, split), down=["fast"]) == ("partial", {"label": "spare"})
