"""Published reports from real boards, each stated as a problem and solved.

A plan must come within 15% of the reporter's figures, or err on the safe side, which the test's name then says.
"""

from pytest import approx

from fatbit.hw_profiles import compose, read_timings, with_latencies
from fatbit.rules import check
from fatbit.schemas import Problem
from fatbit.schemas.conditions import falling_back
from fatbit.schemas.consistency import check_problem
from fatbit.schemas.problem import Condition
from fatbit.solver import solve

NEAR = 0.15
HOST = {"id": "host", "precisions": {"fp32": {}}, "forwards": True}


def resolved(hardware, networks, at, rate_hz=1, frame_bytes=0, **more):
    sensor = {"id": "camera", "at": at, "rate_hz": rate_hz, "output_bytes": frame_bytes}
    application = {"sensors": [sensor], "networks": networks}
    problem = Problem.model_validate(
        {"hardware": hardware, "application": application, "objective": {"latency_ms": 1}} | more
    )
    problem = problem.but(hardware=compose(problem.hardware))
    check_problem(problem)
    return with_latencies(problem)


def solved(*arguments, **more):
    problem = resolved(*arguments, **more)
    mapping = solve(problem)
    assert mapping.proved
    if mapping.found:
        check(problem, mapping)
    return mapping


def network(name, latency_ms, precision="int8", **variant):
    variants = [{"id": precision, "precision": precision, "latency_ms": latency_ms} | variant]
    return {"id": name, "inputs": ["camera"], "variants": variants}


def run_times_ms(mapping):
    return {run.network: run.end_ms - run.start_ms for run in mapping.schedule.runs}


def keeps_up(period_ms, *arguments, **more):
    return solved(*arguments, rate_hz=1000 / period_ms, **more).found


def coral(**device):
    return {"device": "coral-usb", "id": "coral"} | device


def test_swapping_two_models_on_an_edge_tpu():
    """Alone 2.3 and 26.9 ms; alternated 13.1 and 175.9. https://github.com/google-coral/coralmicro/issues/48

    The report gives no sizes, so they are taken to follow the times alone. The reload rate is set by the large model,
    which leaves the small one as the prediction.
    """
    hardware = {"devices": [coral(overrides={"switch_ms_per_mib": (175.9 - 26.9) / 2.69})]}
    small = network("small", {"coral": 2.3}, weight_kib=0.23 * 1024)
    large = network("large", {"coral": 26.9}, weight_kib=2.69 * 1024)
    assert keeps_up(2.4, hardware, [small], "coral")
    assert keeps_up(27, hardware, [large], "coral")
    assert keeps_up(175.9 + 13.1 * (1 + NEAR), hardware, [small, large], "coral")
    assert not keeps_up(175.9 + 13.1 * (1 - NEAR), hardware, [small, large], "coral")


CNN, RNN = (network(name, {"coral": 1}, weight_kib=mib * 1024) for name, mib in (("cnn", 8.0), ("rnn", 3.0)))


def test_two_models_on_one_weight_cache_are_charged_on_the_safe_side():
    """Of an 8.0 and a 3.0 MiB model, 0.84 and 4.53 MiB stream on every frame. The plan reloads all 11.

    https://github.com/google-coral/edgetpu/issues/518
    """
    hardware = {"devices": [coral()]}
    ms_per_mib = resolved(hardware, [CNN], "coral").hardware.processors[0].switch_ms_per_mib
    assert not keeps_up(2 + (0.84 + 4.53) * ms_per_mib, hardware, [CNN, RNN], "coral")
    assert keeps_up(2.1 + 11 * ms_per_mib, hardware, [CNN, RNN], "coral")


def test_a_weight_cache_stated_as_a_budget_parts_those_two_models():
    sticks = coral(count=2, attached_to="host", overrides={"weight_memory_kib": 8 * 1024})
    mapping = solved({"processors": [HOST], "devices": [sticks]}, [CNN, RNN], "host", objective={"cost": 1})
    assert {placement.processor for placement in mapping.placements.values()} == {"coral1", "coral2"}


def test_two_networks_on_one_gpu_finish_on_the_safe_side():
    """Alone 20 and 30 ms; started together, both are done after 43. The plan runs them in turn, and takes 50.

    https://github.com/dusty-nv/jetson-inference/issues/962
    """
    hardware = {"processors": [{"id": "gpu", "precisions": {"int8": {}}}]}
    mapping = solved(hardware, [network("detector", {"gpu": 20}), network("free_space", {"gpu": 30})], "gpu")
    assert 43 <= mapping.totals["latency_ms"] == 50


def test_a_gpu_and_its_dlas_slow_each_other():
    """Alone 45 and 17 ms; with one DLA 51 and 20.8; with both 59 and 21.8; two models on one DLA 33.

    https://github.com/NVIDIA/TensorRT/issues/2745. The catalogue's one figure, `slowdown`, comes from this report.
    """
    hardware = {"devices": [{"device": "jetson-agx-orin", "id": "orin"}]}
    big = network("big", {"orin.gpu": 45})
    one, two = network("one", {"orin.dla1": 17}), network("two", {"orin.dla2": 17})
    for networks, reported in [
        ([big], {"big": 45}),
        ([big, one], {"big": 51, "one": 20.8}),
        ([big, one, two], {"big": 59, "one": 21.8, "two": 21.8}),
    ]:
        assert run_times_ms(solved(hardware, networks, "orin.cpu")) == approx(reported, rel=NEAR)
    queued = solved(hardware, [one, network("two", {"orin.dla1": 17})], "orin.cpu")
    assert queued.totals["latency_ms"] == approx(33, rel=NEAR)


def test_throughput_is_not_latency():
    """A Hailo-8's profile promised 426 fps and 4.4 ms, but each blocking call took 28 ms.

    https://github.com/hailo-ai/Hailo-Application-Code-Examples/issues/272
    """
    hardware = {"devices": [{"device": "hailo-8-resident", "id": "hailo"}]}
    detect = network("detect", {}, macs=4e9)

    def timed(row):
        return {"timings": read_timings(b"network,processor,latency_ms,occupancy_ms\ndetect,hailo," + row)}

    streaming = solved(hardware, [detect], "hailo", rate_hz=426, **timed(b"28,2.347"))
    assert streaming.totals["latency_ms"] == approx(28, rel=NEAR)
    assert not solved(hardware, [detect], "hailo", rate_hz=430, **timed(b"28,2.347")).found
    assert not solved(hardware, [detect | {"deadline_ms": 10}], "hailo", **timed(b"28,2.347")).found
    assert [keeps_up(period_ms, hardware, [detect], "hailo", **timed(b"28,")) for period_ms in (27, 29)] == [
        False,
        True,
    ]


def test_two_sticks_need_a_powered_hub():
    """A Raspberry Pi 4's ports give 1.2 A at 5 V, and a Coral peaks at 0.9 A.

    https://github.com/google-coral/edgetpu/issues/154
    """
    idle = {"idle_power_w": 0}  # The peak current includes it.
    direct = coral(id="direct", count=2, attached_to="host", overrides=idle)
    powered = coral(id="powered", count=2, attached_to="hub", overrides=idle)
    hardware = {
        "processors": [HOST],
        "routers": [{"id": "hub", "cost": 25}],
        "links": [{"id": "uplink", "ends": ["host", "hub"], "bandwidth_mbps": 4000}],
        "boards": [{"id": "ports", "parts": ["direct1", "direct2"], "max_power_w": 1.2 * 5}],
        "devices": [direct, powered],
    }
    busy = [network(name, {"direct": 900, "powered": 900}) for name in "ab"]
    one, both = (solved(hardware, networks, "host", objective={"cost": 1}) for networks in (busy[:1], busy))
    assert (one.totals["cost"], "hub" in one.parts) == (60, False)
    assert (both.totals["cost"], "hub" in both.parts) == (60 + 60 + 25, True)
    assert both.totals["peak_power_w"] == approx(2 * 0.9 * 5)


def test_a_stick_on_usb_2():
    """MobileNet v1 took 9.5 ms, against the published 2.4. https://github.com/google-coral/edgetpu/issues/151"""
    stick = coral(attached_to="host", overrides={"link": {"bandwidth_mbps": 480}})
    mobilenet = network("mobilenet", {}, macs=0.58e9, parameters=4.2e6)
    mapping = solved({"processors": [HOST], "devices": [stick]}, [mobilenet], "host", frame_bytes=224 * 224 * 3)
    assert mapping.placements["mobilenet"].basis == "fitted"
    assert mapping.totals["latency_ms"] == approx(9.5, rel=NEAR)


def test_mode_names_are_not_watts():
    """An Orin NX with CPU and GPU loaded drew 16.9 W in its 25W mode and 27.6 W in its 40W mode, and 4.6 W idle.

    https://github.com/ARK-Electronics/ark_jetson_kernel/blob/HEAD/docs/power.md, the catalogue's source too.
    """
    hardware = {"devices": [{"device": "jetson-orin-nx", "id": "orin"}]}

    def drawn(cpu_ms, gpu_ms):
        load = [network("cpu", {"orin.cpu": cpu_ms}, "fp16"), network("gpu", {"orin.gpu": gpu_ms}, "fp16")]
        mapping = solved(hardware, load, "orin.cpu", objective={"peak_power_w": 1})
        return mapping.modes["orin"], mapping.totals["power_w"]

    # Each load just fills a second in that mode, at its clocks and with the two engines slowing each other.
    assert drawn(0.001, 0.001) == ("10W", approx(4.6, rel=NEAR))
    assert drawn(650, 380) == ("25W", approx(16.9, rel=NEAR))
    assert drawn(650, 860) == ("40W", approx(27.6, rel=NEAR))


def test_no_fallback_relies_on_a_mode_that_takes_a_reboot():
    """The same report: entering the 10W mode takes a reboot. Its other figures here are made up."""

    def on_low_battery(enter_ms):
        modes = [{"id": "25W"}, {"id": "10W", "speed": {"gpu": 0.5}, "draw": {"gpu": 0.2}, "enter_ms": enter_ms}]
        hardware = {"devices": [{"device": "jetson-orin-nx", "id": "orin", "overrides": {"modes": modes}}]}
        problem = resolved(hardware, [network("detect", {"orin.gpu": 450})], "orin.cpu")
        return solve(falling_back(problem, solve(problem), Condition(limits={"power_w": 10})))

    assert on_low_battery(enter_ms=0).modes == {"orin": "10W"}
    assert on_low_battery(enter_ms=45_000).status == "infeasible"
