import pytest

from fatbit.schemas import Condition
from fatbit.schemas.conditions import condition_of
from tests.runtime.systems import SOLVED, TRIANGLE, decider_of, scheduled, solved

FAST, SPARE = (dict.fromkeys(["detect", "label"], host) for host in ("fast", "spare"))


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


def test_a_plan_that_has_all_its_inputs_beats_a_cheaper_one_that_has_lost_an_optional_one():
    optional = TRIANGLE.replace("inputs: [detect]", "inputs: [camera, {from: detect, optional: true}]")
    problem, split, _ = solved(optional, {"detect": "fast", "label": "spare"})
    assert decided((problem, split, []), down=["fast_spare"]) == ("partial", {"detect": "fast", "label": "spare"})
    system = problem, split, [scheduled(problem, SPARE, down=["fast"])]
    assert decided(system, down=["fast_spare"]) == ("fits", SPARE)
    assert decided(system, down=["fast_spare"], speed={"fast": 0.9}) == ("fits", SPARE)


def test_plans_are_compared_by_what_they_cost_in_the_condition():
    """At half its speed `fast` draws 4 W, and `spare` 6.5 W. At a quarter, it draws 8 W and still keeps up."""
    problem, fast, _ = solved(TRIANGLE.replace("deadline_ms: 12", "deadline_ms: 50"), FAST)
    system = problem, fast, [scheduled(problem, SPARE, down=["fast"])]
    assert decided(system, speed={"fast": 0.5}) == ("fits", FAST)
    assert decided(system, speed={"fast": 0.25}) == ("fits", SPARE)


@pytest.mark.parametrize("figures", [{}, {"speed": {"fast": 0.9}}])
def test_hardware_that_was_bought_to_survive_is_no_reason_to_prefer_a_plan(figures):
    priced = TRIANGLE.replace("{id: fast, ", "{id: fast, cost: 100, ") + "objective: {cost: 1}\n"
    for survive, expected in ((0, SPARE), (1, FAST)):
        problem, fast, _ = solved(f"{priced}survive: {survive}", FAST)
        system = problem, fast, [scheduled(problem, SPARE, down=["fast"])]
        assert decided(system, down=["fast_spare"], **figures) == ("fits", expected)
