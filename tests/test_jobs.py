"""The example jobs answer the questions that their files ask."""

from pathlib import Path

import pytest

from fatbit.planner import Planner

JOBS = Path(__file__).parent.parent / "examples" / "jobs"


@pytest.fixture
def planner(tmp_path):
    return Planner(tmp_path)


def answered(planner, job):
    answer = planner.map(JOBS / f"{job}.yaml", fallbacks=False)
    assert answer.found
    return answer


def test_the_drone_sees_obstacles_without_its_oak_and_on_ten_watts(planner):
    answer = answered(planner, "drone")
    unplugged = planner.fallback(answer.id, ["oak.link"])
    drained = planner.fallback(answer.id, scenarios=["low_battery"])
    assert "depth" in unplugged.given_up
    assert drained.totals["power_w"] <= 10 < answer.totals["power_w"]
    for fallback in (unplugged, drained):
        assert "obstacles" in fallback.placements
        assert fallback.modes == answer.modes  # Any other would take a reboot.
        assert fallback.switch.time_ms is not None


def test_the_site_survives_any_failure_for_less_than_its_owner_pays(planner):
    surviving, owners = answered(planner, "camera_site"), answered(planner, "camera_site_pinned")
    switch, rk3588, pi, hailo, hub, coral = 20, 68, 80, 70, 25, 60
    assert surviving.objective == switch + rk3588 + pi + hailo
    assert owners.objective == switch + pi + hailo + hub + coral


def test_the_cubesat_keeps_working_in_eclipse(planner):
    eclipse = planner.fallback(answered(planner, "cubesat").id, scenarios=["eclipse"])
    assert (set(eclipse.placements), eclipse.given_up) == ({"clouds", "ships", "compress"}, [])
    assert eclipse.totals["power_w"] <= 4


def test_the_swarm_keeps_up_two_disjoint_paths(planner):
    answer = answered(planner, "cubesat_swarm")
    links = {part for part in (*answer.parts, *answer.spares) if "-" in part}
    assert links == {"eye-1", "1-3", "3-relay", "eye-2", "2-4", "4-relay"}
