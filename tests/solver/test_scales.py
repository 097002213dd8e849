"""Figures that lie many orders of magnitude apart."""

import pytest
from pytest import approx

from fatbit.schemas import InputError
from fatbit.solver import solve
from tests.solver.systems import link, network, processor, sensor, star, system


@pytest.mark.parametrize("unit", [1e-9, 1e-3, 1, 1e6, 1e11])
def test_an_exact_fit_is_allowed_and_one_part_in_a_million_more_is_not(unit):
    def status(excess):
        networks = [network(f"n{i}", {"host": 1}, memory_mib=size * unit) for i, size in enumerate([1.1, 2.2 + excess])]
        return solve(system([processor("host", memory_mib=3.3 * unit)], networks)).status

    assert (status(0), status(3.3e-6 if unit > 1e-6 else 1)) == ("optimal", "infeasible")


@pytest.mark.parametrize("weight", [1e-12, 1, 1e12])
@pytest.mark.parametrize("dearest_w", [3, 1e12])
def test_a_small_saving_is_found_beside_a_huge_cost(weight, dearest_w):
    spokes = [processor("a", 1e-6, memory_mib=1), processor("b", 1.01e-6, memory_mib=1), processor("c", dearest_w)]
    networks = [network(f"n{i}", dict.fromkeys("abc", ms), memory_mib=1) for i, ms in enumerate([4, 20])]
    mapping = solve(star(networks, spokes, objective={"power_w": weight}))
    assert (mapping.status, mapping.placements["n1"].processor) == ("optimal", "a")


@pytest.mark.parametrize("objective", ["latency_ms", "energy_mj"])
def test_a_gigabyte_over_the_slowest_and_the_fastest_link(objective):
    links = [link("host", "hub", 4e7), link("hub", "near", 4e7), link("hub", "far", 0.008)]
    networks = [network("quick", {"near": 0, "far": 0}), network("slow", {"far": 100_000})]
    parts, sensors = [processor(name) for name in ("host", "near", "far")], [sensor(rate_hz=None, output_bytes=1e9)]
    mapping = solve(system(parts, networks, links, sensors, [{"id": "hub"}], objective={objective: 1}))
    assert mapping.status == "optimal"
    assert mapping.totals["latency_ms"] == approx(1e9 + 100_000)


def test_nothing_taking_any_time_is_optimal_at_zero():
    mapping = solve(system([processor("host")], [network("n", {"host": 0})], sensors=[sensor(rate_hz=None)]))
    assert (mapping.status, mapping.objective) == ("optimal", 0)


def test_times_too_long_for_a_model_still_get_a_mapping_but_no_false_proof():
    networks = [network(f"n{i}", {"host": 1e12, "a": 1e12}, runs_per_frame=100_000) for i in range(3)]
    mapping = solve(star(networks, [processor("a")], sensors=[sensor(rate_hz=None)]), time_limit_s=0.3)
    assert mapping.status in ("feasible", "unknown")
    assert mapping.objective in (None, approx(2e17))


def test_boards_whose_modes_multiply_without_end_are_refused():
    modes = [{"id": f"m{index}"} for index in range(10)]
    boards = [{"id": f"b{index}", "parts": ["host"], "modes": modes} for index in range(9)]
    with pytest.raises(InputError, match="1,000,000,000 speeds"):
        solve(system([processor("host")], [network("n", {"host": 1})], boards=boards))


def test_millions_of_options_are_refused():
    names = ["host", *(f"p{index}" for index in range(99))]
    boards = [{"id": "board", "parts": names, "slowdown": 0.01}]
    networks = [network("n", dict.fromkeys(names, 1))]
    with pytest.raises(InputError, match="10,000,000 options"):
        solve(system(list(map(processor, names)), networks, sensors=[sensor(streams=1000)], boards=boards))
